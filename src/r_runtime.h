#pragma once

#include <Rcpp/Lightest>

#include "backend/device.h"
#include "core/matrix.h"
#include "core/random.h"
#include "core/require.h"
#include "core/runtime.h"
#include "core/sequence.h"

namespace nsbi {

// The LibTorch executor, from the address of its symbol.
inline const TorchLibrary& torch_library(SEXP address) {
  const DL_FUNC entry = R_ExternalPtrAddrFn(address);
  require(entry != nullptr, "the LibTorch executor is not loaded");
  return *reinterpret_cast<decltype(&nsbi_torch_library)>(reinterpret_cast<void (*)()>(entry))();
}

// Lets R act on Ctrl-C and on setTimeLimit(). Its jump becomes an exception, which Rcpp turns back
// into the same interrupt or error once the threads have stopped. Rcpp::checkUserInterrupt() would
// report both as an interrupt.
inline void poll_r() {
  Rcpp::unwindProtect([] {
    R_CheckUserInterrupt();
    return R_NilValue;
  });
}

// The threads, kernels and device of one call, from the list that engine_options() makes in R.
class Call {
 public:
  explicit Call(const Rcpp::List& options)
      : kernels_(Rcpp::as<bool>(options["simd"]) ? available_kernels().back() : &kBaselineKernels),
        device_(open_device(options)),
        races_(Rcpp::as<bool>(options["races"])),
        team_(device_ && !races_ ? 1 : Rcpp::as<int>(options["threads"]), poll_r) {}

  Runtime runtime() { return {{*kernels_, races_ ? nullptr : device_.get()}, team_}; }
  // A device to train on only if it proves faster.
  Device* rival() { return races_ ? device_.get() : nullptr; }

 private:
  static std::unique_ptr<Device> open_device(const Rcpp::List& options) {
    if (Rf_isNull(options["torch"])) return nullptr;
    return torch_library(options["torch"])
        .open(Rcpp::as<const char*>(options["device"]), options["threads"],
              [fail = Rcpp::as<Rcpp::Function>(options["on_failure"])](const char* message) {
                fail(message);
              });
  }

  const Kernels* kernels_;
  std::unique_ptr<Device> device_;
  bool races_;
  Team team_;
};

// Takes one seed from R's generator, whose state the caller must hold in an Rcpp::RNGScope.
inline Random random_from_r() {
  const auto half = [] { return static_cast<std::uint64_t>(R::unif_rand() * 0x1p32); };
  const std::uint64_t high = half();
  return Random(high << 32 | half());
}

// For an entry point that calls back to R, which may use its generator, and so cannot hold it.
inline Random borrow_random_from_r() {
  const Rcpp::RNGScope scope;
  return random_from_r();
}

// No copy is made.
inline Eigen::Map<const Matrix> view_of(const Rcpp::NumericMatrix& matrix) {
  return {matrix.begin(), matrix.nrow(), matrix.ncol()};
}

// The same of a matrix that a list holds, which a converted copy would not outlive.
inline Eigen::Map<const Matrix> view_in_place(SEXP matrix) {
  require(TYPEOF(matrix) == REALSXP && Rf_isMatrix(matrix), "the data are not a matrix of doubles");
  return {REAL(matrix), Rf_nrows(matrix), Rf_ncols(matrix)};
}

// Of a list of matrices and of arrays of height, width and channels, or of NULL.
inline Sequences views_of(SEXP list) {
  Sequences views;
  for (SEXP values : Rcpp::List(list)) {
    SEXP dim = Rf_getAttrib(values, R_DimSymbol);
    require(TYPEOF(values) == REALSXP && (Rf_length(dim) == 2 || Rf_length(dim) == 3),
            "the data are not a matrix of doubles");
    const int* sizes = INTEGER(dim);
    if (Rf_length(dim) == 2) {
      views.emplace_back(REAL(values), sizes[0], sizes[1]);
    } else {
      views.emplace_back(REAL(values), Index{sizes[0]} * sizes[1], sizes[2], sizes[0]);
    }
  }
  return views;
}

inline Rcpp::NumericMatrix matrix_to_r(const Matrix& matrix) {
  return {static_cast<int>(matrix.rows()), static_cast<int>(matrix.cols()), matrix.data()};
}

}  // namespace nsbi
