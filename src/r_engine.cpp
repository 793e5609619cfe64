// The engine's entry points. R has validated every argument but the fit.

#include <map>
#include <string>

#include "core/require.h"
#include "diagnostics/c2st.h"
#include "estimator/logistic_ratio.h"
#include "estimator/query.h"
#include "r_format.h"

using Rcpp::as;

namespace {

nsbi::FitSettings settings_from_r(const Rcpp::List& model, const Rcpp::List& training) {
  using nsbi::Family;
  using nsbi::Loss;
  const std::map<std::string, Family> families{
      {"maf", Family::kMaf},        {"nsf", Family::kNsf},
      {"mdn", Family::kMdn},        {"resnet", Family::kResidualRatio},
      {"mlp", Family::kPlainRatio}, {"linear", Family::kQuadraticRatio}};
  const std::map<std::string, Loss::Kind> losses{{"likelihood", Loss::kLikelihood},
                                                 {"atomic", Loss::kAtomic},
                                                 {"binary", Loss::kBinary},
                                                 {"balanced", Loss::kBalanced}};
  nsbi::FitSettings settings;
  settings.model.family = families.at(model["type"]);
  settings.model.hidden = as<std::vector<int>>(model["hidden"]);
  settings.model.transforms = model["n_transforms"];
  settings.model.components = model["n_components"];
  settings.model.bins = model["n_bins"];
  settings.model.tail_bound = model["tail_bound"];
  settings.model.embedding = as<std::vector<int>>(model["embedding"]);
  settings.training = {training["max_epochs"],
                       training["batch_size"],
                       training["lr"],
                       training["patience"],
                       training["clip_grad_norm"],
                       {losses.at(model["loss"]), model["num_atoms"]}};
  settings.restarts = training["n_restarts"];
  settings.standardize = training["standardize"];
  return settings;
}

nsbi::Cases cases_from_r(const Rcpp::List& cases) {
  // The engine reads these in place, so they must not be converted copies.
  const auto matrix = [&](const char* name) {
    nsbi::require(TYPEOF(cases[name]) == REALSXP, "the data are not of type double");
    return nsbi::view_of(cases[name]);
  };
  return {matrix("targets"), matrix("context")};
}

}  // namespace

// [[Rcpp::export]]
Rcpp::List engine_fit_neural(const Rcpp::List& domain, const Rcpp::List& real,
                             const Rcpp::LogicalVector& held_out, const Rcpp::List& emulated,
                             const Rcpp::List& model, const Rcpp::List& training,
                             const Rcpp::Function& on_epoch, const Rcpp::List& options) {
  nsbi::Split split;
  for (int row = 0; row < held_out.size(); ++row) {
    (held_out[row] != 0 ? split.validation : split.training).push_back(row);
  }
  nsbi::Call call(options);
  const nsbi::Fit fit = nsbi::fit_neural(nsbi::domain_from_r(domain), cases_from_r(real), split,
                                         cases_from_r(emulated), settings_from_r(model, training),
                                         nsbi::random_from_r(), call.runtime(),
                                         [&](int epoch, double loss) { on_epoch(epoch, loss); });
  return Rcpp::List::create(Rcpp::_["estimator"] = nsbi::estimator_to_r(fit.estimator),
                            Rcpp::_["train_loss"] = fit.history.training_loss,
                            Rcpp::_["val_loss"] = fit.history.validation_loss,
                            Rcpp::_["best_val_loss"] = fit.history.best_validation_loss);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List engine_fit_linear(const Rcpp::List& domain, const Rcpp::NumericMatrix& targets,
                             const Rcpp::NumericMatrix& context, const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::estimator_to_r(
      nsbi::fit_linear_gaussian(nsbi::domain_from_r(domain), nsbi::view_of(targets),
                                nsbi::view_of(context), call.runtime().team));
}

// [[Rcpp::export]]
Rcpp::List engine_fit_logistic(const Rcpp::NumericMatrix& targets,
                               const Rcpp::NumericMatrix& context, const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::estimator_to_r(nsbi::fit_logistic_ratio(
      nsbi::view_of(targets), nsbi::view_of(context), nsbi::random_from_r(), call.runtime().team));
}

// [[Rcpp::export(rng = false)]]
void engine_check(const Rcpp::List& estimator) { nsbi::estimator_from_r(estimator); }

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector engine_log_density(const Rcpp::List& estimator,
                                       const Rcpp::NumericMatrix& targets,
                                       const Rcpp::NumericMatrix& contexts,
                                       const Rcpp::List& options) {
  Rcpp::NumericVector result(targets.nrow());
  auto result_view = nsbi::Vector::Map(result.begin(), result.size());
  nsbi::Call call(options);
  nsbi::log_density(nsbi::estimator_from_r(estimator), nsbi::view_of(targets),
                    nsbi::view_of(contexts), call.runtime(), result_view);
  return result;
}

// [[Rcpp::export]]
Rcpp::NumericMatrix engine_draw(const Rcpp::List& estimator, const Rcpp::NumericMatrix& contexts,
                                int n, const Rcpp::List& options) {
  const nsbi::Estimator parsed = nsbi::estimator_from_r(estimator);
  Rcpp::NumericMatrix draws(
      Rcpp::no_init(contexts.nrow() * n, static_cast<int>(parsed.encoder.domain.dim())));
  auto draws_view = nsbi::Matrix::Map(draws.begin(), draws.nrow(), draws.ncol());
  nsbi::Call call(options);
  nsbi::draw(parsed, nsbi::view_of(contexts), nsbi::random_from_r(), call.runtime(), draws_view);
  return draws;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix engine_choose_warps(const Rcpp::NumericMatrix& x, const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::warps_to_r(
      nsbi::choose_warps(nsbi::view_of(x), nsbi::Scaling::kCurved, call.runtime().team));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix engine_warp(const Rcpp::NumericMatrix& warps, const Rcpp::NumericMatrix& x) {
  nsbi::require(warps.nrow() == x.ncol(), "the data do not match the transforms");
  nsbi::Matrix warped = nsbi::view_of(x);
  nsbi::apply_warps(nsbi::warps_from_r(warps), warped);
  return nsbi::matrix_to_r(warped);
}

// [[Rcpp::export]]
Rcpp::List engine_c2st(const Rcpp::NumericMatrix& x, const Rcpp::NumericMatrix& y, int n_folds,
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

// [[Rcpp::export(rng = false)]]
std::string engine_kernels(const Rcpp::List& options) {
  return nsbi::Call(options).runtime().kernels.name;
}
