// The entry points for learned likelihoods and ratios, and for MCMC on them.

#include <map>
#include <string>

#include "r_format.h"
#include "sample/model.h"

using Rcpp::as;
using Rcpp::List;

namespace {

// From a list that likelihood_terms() makes in R.
nsbi::Term term_from_r(const List& term) {
  using nsbi::Role;
  const std::map<std::string, Role> roles{
      {"conditional", Role::kConditional}, {"ratio", Role::kRatio}, {"joint", Role::kJoint}};
  const Rcpp::NumericMatrix reference = term["reference"];
  return {*nsbi::recall_estimator(term["de"]), roles.at(term["role"]),
          nsbi::view_of(reference).row(0)};
}

// From the list that engine_prior() makes in R.
nsbi::Prior prior_from_r(const List& blocks) {
  nsbi::Prior prior;
  for (const List block : blocks) {
    nsbi::PriorBlock& parsed = prior.blocks.emplace_back();
    const Rcpp::NumericMatrix bounds = block["bounds"];
    parsed.lower = nsbi::view_of(bounds).col(0);
    parsed.upper = nsbi::view_of(bounds).col(1);
    const auto family = as<std::string>(block["family"]);
    if (family == "custom") {
      parsed.log_density =
          [f = as<Rcpp::Function>(block["args"])](const nsbi::MatrixView& x) -> nsbi::Vector {
        const Rcpp::NumericVector density = f(nsbi::matrix_to_r(x));
        return nsbi::Vector::Map(density.begin(), density.size());
      };
      continue;
    }
    std::vector<nsbi::Matrix> arguments;
    for (const Rcpp::NumericMatrix argument : as<List>(block["args"])) {
      arguments.emplace_back(nsbi::view_of(argument));
    }
    parsed.log_density = nsbi::family_density(family, arguments);
  }
  return prior;
}

// From the list that engine_target() makes in R.
nsbi::Model model_from_r(const List& target) {
  nsbi::Model model{nsbi::domain_from_r(target["domain"]),
                    prior_from_r(target["prior"]),
                    prior_from_r(target["training_prior"]),
                    term_from_r(target["likelihood"]),
                    std::nullopt,
                    as<bool>(target["calls_r"])};
  if (Rf_isNull(target["success"]) == FALSE) model.success = term_from_r(target["success"]);
  return model;
}

nsbi::ChainSettings settings_from_r(const List& control) {
  return {as<std::string>(control["sampler"]) == "nuts",
          control["n_chains"],
          control["warmup"],
          control["thin"],
          control["n_draws"],
          control["width"],
          control["max_steps"],
          as<std::string>(control["init_strategy"]) == "proposal"};
}

List draws_to_r(const nsbi::ChainDraws& draws) {
  return List::create(Rcpp::_["theta"] = nsbi::matrix_to_r(draws.theta),
                      Rcpp::_["n_divergent"] = draws.divergences,
                      Rcpp::_["n_evals"] = static_cast<double>(draws.evaluations),
                      Rcpp::_["autocorrelation"] = draws.autocorrelation);
}

}  // namespace

// One column of sums, or one column for each row of data.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix engine_log_likelihood(const Rcpp::List& term, const Rcpp::NumericMatrix& theta,
                                          bool sum_rows, const Rcpp::List& options) {
  constexpr nsbi::Index kBlockRows = 4096;
  const Rcpp::NumericMatrix x = term["x"];
  const int columns = sum_rows ? 1 : x.nrow();
  Rcpp::NumericMatrix result(theta.nrow(), columns);
  auto values = nsbi::Matrix::Map(result.begin(), result.nrow(), columns);
  nsbi::Call call(options);
  nsbi::Term parsed = term_from_r(term);
  nsbi::Likelihood likelihood(std::move(parsed.estimator), parsed.role, nsbi::view_of(x),
                              parsed.reference, call.runtime());
  for (nsbi::Index first = 0; first < values.rows(); first += kBlockRows) {
    const nsbi::Index size = std::min(kBlockRows, values.rows() - first);
    const nsbi::Matrix features = likelihood.features(nsbi::view_of(theta).middleRows(first, size));
    if (sum_rows) {
      values.middleRows(first, size) = likelihood.sums(features, {0, likelihood.rows()});
    } else {
      likelihood.terms(features, values.middleRows(first, size));
    }
  }
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List engine_mcmc(const Rcpp::List& target, const Rcpp::NumericMatrix& prior_draws,
                       const Rcpp::List& control, const Rcpp::Function& on_progress,
                       const Rcpp::List& options) {
  const Rcpp::NumericMatrix x = as<List>(target["likelihood"])["x"];
  nsbi::Call call(options);
  return draws_to_r(nsbi::sample_model(
      model_from_r(target), nsbi::view_of(x), nsbi::view_of(prior_draws), settings_from_r(control),
      nsbi::borrow_random_from_r(), call.runtime(), [&](double done) { on_progress(done); }));
}

// One result for each block of `rows` rows of the data.
// [[Rcpp::export(rng = false)]]
Rcpp::List engine_mcmc_batch(const Rcpp::List& target, int rows,
                             const Rcpp::NumericMatrix& prior_draws, const Rcpp::List& control,
                             const Rcpp::Function& on_progress, const Rcpp::List& options) {
  const Rcpp::NumericMatrix x = as<List>(target["likelihood"])["x"];
  nsbi::Call call(options);
  List results;
  for (const nsbi::ChainDraws& draws : nsbi::sample_data_sets(
           model_from_r(target), nsbi::view_of(x), rows, nsbi::view_of(prior_draws),
           settings_from_r(control), nsbi::borrow_random_from_r(), call.runtime(),
           [&](double done) { on_progress(done); })) {
    results.push_back(draws_to_r(draws));
  }
  return results;
}
