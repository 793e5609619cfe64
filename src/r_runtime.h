#pragma once

#include <Rcpp/Lightest>

#include "core/matrix.h"
#include "core/random.h"
#include "core/require.h"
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

// Of a list of matrices, or NULL.
inline std::vector<Eigen::Map<const Matrix>> views_of(SEXP list) {
  std::vector<Eigen::Map<const Matrix>> views;
  for (SEXP matrix : Rcpp::List(list)) views.push_back(view_in_place(matrix));
  return views;
}

inline Rcpp::NumericMatrix matrix_to_r(const Matrix& matrix) {
  return {static_cast<int>(matrix.rows()), static_cast<int>(matrix.cols()), matrix.data()};
}

}  // namespace nsbi
