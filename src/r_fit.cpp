// The entry points that train an estimator. R has validated every argument.

#include <map>

#include "core/require.h"
#include "estimator/fit.h"
#include "estimator/logistic_ratio.h"
#include "r_format.h"

using Rcpp::as;

namespace {

nsbi::Recipe recipe_from_r(const Rcpp::List& model, const Rcpp::List& training) {
  using nsbi::Family;
  using nsbi::Loss;
  const std::map<std::string, Family> families{{"maf", Family::kMaf},
                                               {"nsf", Family::kNsf},
                                               {"mdn", Family::kMdn},
                                               {"coupling", Family::kSplineCoupling},
                                               {"flow_matching", Family::kField},
                                               {"score", Family::kField},
                                               {"resnet", Family::kResidualRatio},
                                               {"mlp", Family::kPlainRatio},
                                               {"linear", Family::kQuadraticRatio}};
  const std::map<std::string, Loss::Kind> losses{
      {"likelihood", Loss::kLikelihood}, {"atomic", Loss::kAtomic},
      {"binary", Loss::kBinary},         {"balanced", Loss::kBalanced},
      {"apt", Loss::kProposal},          {"flow_matching", Loss::kFlowMatching},
      {"score", Loss::kScoreMatching}};
  Family family = families.at(model["type"]);
  if (family == Family::kSplineCoupling && as<std::string>(model["coupling"]) == "affine") {
    family = Family::kAffineCoupling;
  }
  return {
      {family, as<std::vector<int>>(model["hidden"]), model["n_transforms"], model["n_components"],
       model["n_bins"], model["tail_bound"], as<std::vector<int>>(model["embedding"])},
      {training["max_epochs"],
       training["batch_size"],
       training["lr"],
       training["patience"],
       training["clip_grad_norm"],
       {losses.at(model["loss"]), model["num_atoms"]}}};
}

// From the list that fit_network() makes in R.
nsbi::FitSettings settings_from_r(const Rcpp::List& list) {
  nsbi::FitSettings settings{{}, list["n_restarts"], list["standardize"]};
  for (const Rcpp::List member : as<Rcpp::List>(list["members"])) {
    settings.members.push_back(recipe_from_r(member["model"], member["training"]));
  }
  if (!Rf_isNull(list["start"])) settings.start = nsbi::estimator_from_r(list["start"]);
  return settings;
}

nsbi::Cases cases_from_r(const Rcpp::List& cases) {
  // The engine reads these in place, so they must not be converted copies.
  const auto matrix = [&](const char* name) {
    nsbi::require(TYPEOF(cases[name]) == REALSXP, "the data are not of type double");
    return nsbi::view_of(cases[name]);
  };
  return {matrix("targets"), matrix("context"),
          cases.containsElementNamed("prior") ? nsbi::Matrix(matrix("prior")) : nsbi::Matrix()};
}

}  // namespace

// [[Rcpp::export]]
Rcpp::List engine_fit_neural(const Rcpp::List& domain, const Rcpp::List& real,
                             const Rcpp::LogicalVector& held_out, const Rcpp::List& emulated,
                             const Rcpp::List& settings, const Rcpp::Function& on_epoch,
                             const Rcpp::List& options) {
  nsbi::Split split;
  for (int row = 0; row < held_out.size(); ++row) {
    (held_out[row] != 0 ? split.validation : split.training).push_back(row);
  }
  nsbi::Call call(options);
  const nsbi::Fit fit =
      nsbi::fit_neural(nsbi::domain_from_r(domain), cases_from_r(real), split,
                       cases_from_r(emulated), settings_from_r(settings), nsbi::random_from_r(),
                       call.runtime(), [&](int epoch, double loss) { on_epoch(epoch, loss); });
  Rcpp::List histories;
  for (const nsbi::History& history : fit.histories) {
    histories.push_back(
        Rcpp::List::create(Rcpp::_["train_loss"] = history.training_loss,
                           Rcpp::_["val_loss"] = history.validation_loss,
                           Rcpp::_["best_val_loss"] = history.best_validation_loss));
  }
  return Rcpp::List::create(Rcpp::_["estimator"] = nsbi::estimator_to_r(fit.estimator),
                            Rcpp::_["histories"] = histories);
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
