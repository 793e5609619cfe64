#pragma once

#include <Rcpp/Lightest>

#include "core/matrix.h"
#include "core/random.h"
#include "core/runtime.h"

namespace nsbi {

// The threads and kernels of one call, from the list that engine_options() makes in R.
class Call {
 public:
  explicit Call(const Rcpp::List& options)
      : team_(Rcpp::as<int>(options["threads"]), Rcpp::checkUserInterrupt),
        kernels_(Rcpp::as<bool>(options["simd"]) ? available_kernels().back() : &kBaselineKernels) {
  }

  Runtime runtime() { return {*kernels_, team_}; }

 private:
  Team team_;
  const Kernels* kernels_;
};

// Takes one seed from R's generator, whose state the caller must hold in an Rcpp::RNGScope.
inline Random random_from_r() {
  const auto half = [] { return static_cast<std::uint64_t>(R::unif_rand() * 0x1p32); };
  const std::uint64_t high = half();
  return Random(high << 32 | half());
}

// No copy is made.
inline Eigen::Map<const Matrix> view_of(const Rcpp::NumericMatrix& matrix) {
  return {matrix.begin(), matrix.nrow(), matrix.ncol()};
}

inline Rcpp::NumericMatrix matrix_to_r(const Matrix& matrix) {
  return {static_cast<int>(matrix.rows()), static_cast<int>(matrix.cols()), matrix.data()};
}

}  // namespace nsbi
