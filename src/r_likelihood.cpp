// The entry points for products of factors: learned likelihoods and ratios, and samplers of them.

#include <map>
#include <string>

#include "r_format.h"
#include "sample/elliptical.h"
#include "sample/model.h"
#include "sample/prior.h"
#include "sample/smc.h"

using Rcpp::as;
using Rcpp::List;

namespace {

// An R function that gives a number for each row of a matrix.
std::function<nsbi::Vector(const nsbi::MatrixView&)> function_from_r(const Rcpp::Function& f,
                                                                     nsbi::Model& model) {
  model.on_calling_thread = true;
  return [f](const nsbi::MatrixView& theta) -> nsbi::Vector {
    const Rcpp::NumericVector values = f(nsbi::matrix_to_r(theta));
    nsbi::require(values.size() == theta.rows(), "a log-density has the wrong length");
    return nsbi::Vector::Map(values.begin(), values.size());
  };
}

nsbi::Prior prior_from_r(const List& blocks, nsbi::Model& model) {
  nsbi::Prior prior;
  for (const List block : blocks) {
    const auto bounds = nsbi::view_in_place(block["bounds"]);
    nsbi::require(bounds.cols() == 2, "a prior's block lacks a bound");
    nsbi::PriorBlock& parsed = prior.blocks.emplace_back(
        nsbi::PriorBlock{{}, bounds.col(0), bounds.col(1), as<double>(block["log_mass"])});
    const auto family = as<std::string>(block["family"]);
    if (family == "custom") {
      parsed.log_density = function_from_r(block["args"], model);
      continue;
    }
    std::vector<nsbi::Matrix> arguments;
    for (const Rcpp::NumericMatrix argument : as<List>(block["args"])) {
      arguments.emplace_back(nsbi::view_of(argument));
    }
    parsed.log_density = nsbi::family_density(family, arguments, bounds.rows());
  }
  return prior;
}

// The data stay in R's memory, so `factor` must outlive the result.
nsbi::FactorMaker learned_from_r(const List& factor) {
  using nsbi::Role;
  const std::map<std::string, Role> roles{
      {"conditional", Role::kConditional}, {"ratio", Role::kRatio}, {"joint", Role::kJoint}};
  const Rcpp::NumericVector reference = factor["reference"];
  return [estimator = nsbi::recall_estimator(factor["de"]), role = roles.at(factor["role"]),
          x = nsbi::view_in_place(factor["x"]), offsets = nsbi::view_in_place(factor["offsets"]),
          reference = nsbi::Vector(nsbi::Vector::Map(reference.begin(), reference.size()))](
             nsbi::Rows rows, nsbi::Runtime runtime) {
    nsbi::require(rows.last <= x.rows() && offsets.rows() == x.rows() && offsets.cols() == 1,
                  "a factor lacks rows of data");
    return nsbi::learned_factor(*estimator, role, x.middleRows(rows.first, rows.size()),
                                offsets.col(0).segment(rows.first, rows.size()), reference,
                                runtime);
  };
}

// R/engine-factors.R makes each kind.
// NOLINTNEXTLINE(misc-no-recursion): a repeated factor holds one other
nsbi::FactorMaker factor_from_r(const List& factor, nsbi::Model& model) {
  const auto kind = as<std::string>(factor["kind"]);
  if (kind == "learned") return learned_from_r(factor);
  if (kind == "repeated") {
    const nsbi::FactorMaker make = factor_from_r(factor["factor"], model);
    const double power = factor["power"];
    return [make, power](nsbi::Rows rows, nsbi::Runtime runtime) {
      return nsbi::for_each_row(make({0, 1}, runtime), power, rows.size());
    };
  }
  std::function<nsbi::Vector(const nsbi::Matrix&)> f;
  if (kind == "prior") {
    f = prior_from_r(factor["blocks"], model);
  } else {
    f = function_from_r(factor["log_density"], model);
  }
  return [f](nsbi::Rows /*rows*/, nsbi::Runtime /*runtime*/) { return nsbi::function_factor(f); };
}

nsbi::Model model_from_r(const List& factors, int rows) {
  nsbi::Model model{{}, rows};
  for (const List factor : factors) model.makers.push_back(factor_from_r(factor, model));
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
          as<std::string>(control["init_strategy"]) == "proposal",
          control.containsElementNamed("settles")};
}

List draws_to_r(const nsbi::ChainDraws& draws) {
  return List::create(Rcpp::_["theta"] = nsbi::matrix_to_r(draws.theta),
                      Rcpp::_["n_divergent"] = draws.divergences,
                      Rcpp::_["n_evals"] = static_cast<double>(draws.evaluations),
                      Rcpp::_["autocorrelation"] = draws.autocorrelation,
                      Rcpp::_["log_evidence"] = draws.log_evidence);
}

}  // namespace

// [[Rcpp::export(rng = false)]]
bool cpp_check_factor(const Rcpp::List& factor) {
  nsbi::Model model;
  return factor_from_r(factor, model) != nullptr;
}

// The log of the factors' product in one column, or their terms in one for each row of data.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_log_factors(const Rcpp::List& factors, int rows,
                                    const Rcpp::NumericMatrix& theta, bool sum_rows,
                                    const Rcpp::List& options) {
  constexpr nsbi::Index kBlockRows = 4096;
  Rcpp::NumericMatrix result(theta.nrow(), sum_rows ? 1 : rows);
  auto values = nsbi::Matrix::Map(result.begin(), result.nrow(), result.ncol());
  nsbi::Call call(options);
  const nsbi::Model model = model_from_r(factors, rows);
  for (const auto& factor : model.factors({0, rows}, call.runtime())) {
    for (nsbi::Index first = 0; first < values.rows(); first += kBlockRows) {
      const nsbi::Index size = std::min(kBlockRows, values.rows() - first);
      const nsbi::Matrix block = nsbi::view_of(theta).middleRows(first, size);
      if (sum_rows) {
        values.middleRows(first, size) += factor->log_density(block);
      } else {
        factor->add_terms(block, values.middleRows(first, size));
      }
    }
  }
  // A zero of one factor outweighs a pole of another.
  values = values.array().isNaN().select(-nsbi::kInfinity, values);
  return result;
}

// `target` is from sampler_target() in R.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_mcmc(const Rcpp::List& target, const Rcpp::NumericMatrix& prior_draws,
                    const Rcpp::List& control, const Rcpp::Function& on_progress,
                    const Rcpp::List& options) {
  nsbi::Call call(options);
  const nsbi::Model model = model_from_r(target["factors"], target["rows"]);
  return draws_to_r(nsbi::sample_model(model, nsbi::domain_from_r(target["domain"]),
                                       {0, model.rows}, nsbi::view_of(prior_draws),
                                       settings_from_r(control), nsbi::borrow_random_from_r(),
                                       call.runtime(), [&](double done) { on_progress(done); }));
}

// One result for each block of `rows` rows of the data.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_mcmc_batch(const Rcpp::List& target, int rows,
                          const Rcpp::NumericMatrix& prior_draws, const Rcpp::List& control,
                          const Rcpp::Function& on_progress, const Rcpp::List& options) {
  nsbi::Call call(options);
  List results;
  for (const nsbi::ChainDraws& draws : nsbi::sample_data_sets(
           model_from_r(target["factors"], target["rows"]), nsbi::domain_from_r(target["domain"]),
           rows, nsbi::view_of(prior_draws), settings_from_r(control), nsbi::borrow_random_from_r(),
           call.runtime(), [&](double done) { on_progress(done); })) {
    results.push_back(draws_to_r(draws));
  }
  return results;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_smc(const Rcpp::List& target, const Rcpp::List& start,
                   const Rcpp::NumericMatrix& theta, int count, bool settles,
                   const Rcpp::List& options) {
  nsbi::Call call(options);
  nsbi::Model model = model_from_r(target["factors"], 0);
  nsbi::Target product(nsbi::domain_from_r(target["domain"]), model.factors({}, call.runtime()));
  const nsbi::FactorMaker make_start = factor_from_r(start, model);
  nsbi::Random random = nsbi::borrow_random_from_r();
  const nsbi::Matrix points = product.to_points(nsbi::view_of(theta), random);
  const nsbi::Particles particles =
      nsbi::smc(product, points, random, make_start({}, call.runtime()).get(), count, settles);
  return List::create(Rcpp::_["theta"] = nsbi::matrix_to_r(product.to_parameters(particles.points)),
                      Rcpp::_["log_evidence"] = particles.log_evidence);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_spread(const Rcpp::List& target, const Rcpp::NumericMatrix& particles,
                               int count, const Rcpp::List& options) {
  nsbi::Call call(options);
  const nsbi::Model model = model_from_r(target["factors"], 0);
  nsbi::Target product(nsbi::domain_from_r(target["domain"]), model.factors({}, call.runtime()));
  nsbi::Random random = nsbi::borrow_random_from_r();
  const nsbi::Matrix points = product.to_points(nsbi::view_of(particles), random);
  return nsbi::matrix_to_r(
      product.to_parameters(nsbi::spread_particles(product, points, count, random)));
}
