// The engine's entry points. R has validated every argument but the fit.

#include <algorithm>
#include <limits>
#include <string>

#include "core/require.h"
#include "diagnostics/c2st.h"
#include "estimator/query.h"
#include "r_format.h"
#include "sample/rejection.h"
#include "transform/describe.h"
#include "transform/impute.h"
#include "transform/rows.h"

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_check(const Rcpp::List& estimator) {
  const auto parsed = nsbi::recall_estimator(estimator);
  const nsbi::Encoder& encoder = parsed->encoder;
  std::size_t elements = 0;
  for (const nsbi::ElementFormat& format : encoder.elements) elements += format.warps.size();
  return Rcpp::NumericVector::create(Rcpp::_["targets"] = encoder.domain.dim(),
                                     Rcpp::_["context"] = encoder.context_dim(),
                                     Rcpp::_["elements"] = elements);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_log_density(const Rcpp::List& estimator, const Rcpp::NumericMatrix& targets,
                                    const Rcpp::NumericMatrix& contexts,
                                    const Rcpp::List& options) {
  Rcpp::NumericVector result(targets.nrow());
  auto result_view = nsbi::Vector::Map(result.begin(), result.size());
  nsbi::Call call(options);
  nsbi::log_density(*nsbi::recall_estimator(estimator), nsbi::view_of(targets),
                    nsbi::view_of(contexts), call.runtime(), result_view);
  return result;
}

// [[Rcpp::export]]
Rcpp::NumericMatrix cpp_draw(const Rcpp::List& estimator, const Rcpp::NumericMatrix& contexts,
                             int n, const Rcpp::List& options) {
  const auto parsed = nsbi::recall_estimator(estimator);
  Rcpp::NumericMatrix draws(
      Rcpp::no_init(contexts.nrow() * n, static_cast<int>(parsed->encoder.domain.dim())));
  auto draws_view = nsbi::Matrix::Map(draws.begin(), draws.nrow(), draws.ncol());
  nsbi::Call call(options);
  nsbi::draw(*parsed, nsbi::view_of(contexts), nsbi::random_from_r(), call.runtime(), draws_view);
  return draws;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_pilot_draws(const Rcpp::List& estimator,
                                    const Rcpp::NumericMatrix& contexts, int n,
                                    const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::matrix_to_r(nsbi::pilot_draws(*nsbi::recall_estimator(estimator),
                                             nsbi::view_of(contexts), n, call.runtime()));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_weight_caps(const Rcpp::NumericMatrix& log_weights, double acceptance) {
  return nsbi::matrix_to_r(nsbi::weight_caps(nsbi::view_of(log_weights), acceptance));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_describe_rows(const Rcpp::NumericMatrix& x) {
  return nsbi::matrix_to_r(nsbi::describe_rows(nsbi::view_of(x)));
}

// [[Rcpp::export]]
Rcpp::NumericMatrix cpp_redraw_reals(const Rcpp::List& estimator,
                                     const Rcpp::NumericMatrix& targets,
                                     const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::matrix_to_r(nsbi::redraw_reals(*nsbi::recall_estimator(estimator),
                                              nsbi::view_of(targets), nsbi::random_from_r(),
                                              call.runtime()));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_describe(const Rcpp::List& sequences, int lags) {
  return nsbi::matrix_to_r(nsbi::describe(nsbi::views_of(sequences), lags));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_describe_details(const Rcpp::List& sequences, bool is_ordered, int time) {
  return nsbi::matrix_to_r(nsbi::describe_details(nsbi::views_of(sequences), is_ordered, time - 1));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_describe_images(const Rcpp::List& images) {
  return nsbi::matrix_to_r(nsbi::describe_images(nsbi::views_of(images)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_summarise(const Rcpp::List& estimator, const Rcpp::List& sequences,
                                  const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::matrix_to_r(nsbi::summarise(*nsbi::recall_estimator(estimator),
                                           nsbi::views_of(sequences), call.runtime()));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_impute(const Rcpp::NumericMatrix& precision, const Rcpp::NumericMatrix& x) {
  nsbi::require(precision.nrow() == x.ncol() && precision.ncol() == x.ncol(),
                "the data do not match the transforms");
  nsbi::Matrix filled = nsbi::view_of(x);
  nsbi::impute(nsbi::view_of(precision), filled);
  return nsbi::matrix_to_r(filled);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_choose_warps(const Rcpp::NumericMatrix& x, const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::warps_to_r(
      nsbi::choose_warps(nsbi::view_of(x), nsbi::Scaling::kCurved, call.runtime().team));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_warp(const Rcpp::NumericMatrix& warps, const Rcpp::NumericMatrix& x) {
  nsbi::require(warps.nrow() == x.ncol(), "the data do not match the transforms");
  nsbi::Matrix warped = nsbi::view_of(x);
  nsbi::apply_warps(nsbi::warps_from_r(warps), warped);
  return nsbi::matrix_to_r(warped);
}

// Which rows are finite, and within the bounds of each column. Nothing as large as `x` is made.
// [[Rcpp::export(rng = false)]]
Rcpp::LogicalVector cpp_within(const Rcpp::NumericMatrix& x, const std::vector<double>& lower,
                               const std::vector<double>& upper) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  Rcpp::LogicalVector inside(x.nrow(), true);
  auto flags = Eigen::ArrayXi::Map(inside.begin(), inside.size());
  for (int j = 0; j < x.ncol(); ++j) {
    const auto values = nsbi::view_of(x).col(j).array();
    flags *= (values >= std::max(lower.at(j), -kLargest)).cast<int>() *
             (values <= std::min(upper.at(j), kLargest)).cast<int>();
  }
  return inside;
}

// [[Rcpp::export]]
Rcpp::List cpp_c2st(const Rcpp::NumericMatrix& x, const Rcpp::NumericMatrix& y, int n_folds,
                    const std::vector<int>& hidden, int max_epochs, const Rcpp::List& options) {
  nsbi::Call call(options);
  std::vector<double> accuracy;
  std::vector<double> auc;
  for (const nsbi::FoldScore& fold :
       nsbi::c2st(nsbi::view_of(x), nsbi::view_of(y), {n_folds, hidden, max_epochs},
                  nsbi::random_from_r(), call.runtime())) {
    accuracy.push_back(fold.accuracy);
    auc.push_back(fold.auc);
  }
  return Rcpp::List::create(Rcpp::_["accuracy"] = accuracy, Rcpp::_["auc"] = auc);
}
