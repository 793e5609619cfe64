// The entry points for the checks of a fit.

#include "diagnostics/embedding.h"
#include "diagnostics/lc2st.h"
#include "diagnostics/mmd.h"
#include "diagnostics/ranks.h"
#include "r_format.h"
#include "r_runtime.h"

// [[Rcpp::export]]
std::vector<int> cpp_rank_first(const Rcpp::NumericMatrix& values) {
  return nsbi::rank_first(nsbi::view_of(values), nsbi::random_from_r());
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_summarise_rows(const Rcpp::NumericMatrix& values,
                                       const std::vector<double>& probabilities,
                                       const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::matrix_to_r(
      nsbi::summarise_rows(nsbi::view_of(values), probabilities, call.runtime().team));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_embed_rows(const Rcpp::List& estimator, const Rcpp::NumericMatrix& rows,
                                   bool is_ratio, const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::matrix_to_r(nsbi::embed_rows(*nsbi::recall_estimator(estimator), nsbi::view_of(rows),
                                            is_ratio, call.runtime()));
}

// [[Rcpp::export]]
Rcpp::NumericMatrix cpp_mmd(const Rcpp::NumericMatrix& points, const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::matrix_to_r(
      nsbi::leave_one_out_mmd(nsbi::view_of(points), nsbi::random_from_r(), call.runtime().team));
}

// [[Rcpp::export]]
Rcpp::List cpp_lc2st(const Rcpp::NumericMatrix& points, const Rcpp::NumericMatrix& contexts,
                     const Rcpp::NumericMatrix& local, const std::vector<int>& hidden, int n_null,
                     const Rcpp::Function& on_progress, const Rcpp::List& options) {
  nsbi::Call call(options);
  const nsbi::Lc2stResult result = nsbi::lc2st(
      {nsbi::view_of(points), nsbi::view_of(contexts)}, nsbi::view_of(local), hidden, n_null,
      nsbi::random_from_r(), call.runtime(), [&](double done) { on_progress(done); });
  return Rcpp::List::create(Rcpp::_["statistics"] = nsbi::matrix_to_r(result.statistics),
                            Rcpp::_["probabilities"] = nsbi::matrix_to_r(result.probabilities));
}
