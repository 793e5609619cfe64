// The entry points for products of factors: learned likelihoods and ratios, and samplers of them.

#include <string>

#include "r_factors.h"
#include "r_format.h"
#include "sample/elliptical.h"
#include "sample/smc.h"

using Rcpp::as;
using Rcpp::List;

namespace {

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

}  // namespace

// [[Rcpp::export(rng = false)]]
bool cpp_check_factor(const Rcpp::List& factor) {
  nsbi::Model model;
  return nsbi::factor_from_r(factor, model) != nullptr;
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
  const nsbi::Model model = nsbi::model_from_r(factors, rows);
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
  const nsbi::Model model = nsbi::model_from_r(target["factors"], target["rows"]);
  return nsbi::draws_to_r(nsbi::sample_model(
      model, nsbi::domain_from_r(target["domain"]), {0, model.rows}, nsbi::view_of(prior_draws),
      settings_from_r(control), nsbi::borrow_random_from_r(), call.runtime(),
      [&](double done) { on_progress(done); }));
}

// One result for each block of `rows` rows of the data.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_mcmc_batch(const Rcpp::List& target, int rows,
                          const Rcpp::NumericMatrix& prior_draws, const Rcpp::List& control,
                          const Rcpp::Function& on_progress, const Rcpp::List& options) {
  nsbi::Call call(options);
  List results;
  for (const nsbi::ChainDraws& draws : nsbi::sample_data_sets(
           nsbi::model_from_r(target["factors"], target["rows"]),
           nsbi::domain_from_r(target["domain"]), rows, nsbi::view_of(prior_draws),
           settings_from_r(control), nsbi::borrow_random_from_r(), call.runtime(),
           [&](double done) { on_progress(done); })) {
    results.push_back(nsbi::draws_to_r(draws));
  }
  return results;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_smc(const Rcpp::List& target, const Rcpp::List& start,
                   const Rcpp::NumericMatrix& theta, int count, bool settles,
                   const Rcpp::List& options) {
  nsbi::Call call(options);
  nsbi::Model model = nsbi::model_from_r(target["factors"], 0);
  nsbi::Target product(nsbi::domain_from_r(target["domain"]), model.factors({}, call.runtime()));
  const nsbi::FactorMaker make_start = nsbi::factor_from_r(start, model);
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
  const nsbi::Model model = nsbi::model_from_r(target["factors"], 0);
  nsbi::Target product(nsbi::domain_from_r(target["domain"]), model.factors({}, call.runtime()));
  nsbi::Random random = nsbi::borrow_random_from_r();
  const nsbi::Matrix points = product.to_points(nsbi::view_of(particles), random);
  return nsbi::matrix_to_r(
      product.to_parameters(nsbi::spread_particles(product, points, count, random)));
}
