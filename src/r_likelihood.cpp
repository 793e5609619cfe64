// The entry points for learned likelihoods and ratios, and for MCMC on them.

#include <map>
#include <memory>
#include <string>

#include "r_format.h"
#include "sample/chains.h"

using Rcpp::as;
using Rcpp::List;

namespace {

// From the list that likelihood_term() makes in R. Null for NULL.
std::unique_ptr<nsbi::Likelihood> likelihood_from_r(const Rcpp::Nullable<List>& maybe,
                                                    nsbi::Runtime runtime) {
  if (maybe.isNull()) return nullptr;
  using nsbi::Role;
  const std::map<std::string, Role> roles{
      {"conditional", Role::kConditional}, {"ratio", Role::kRatio}, {"joint", Role::kJoint}};
  const List term(maybe);
  const Rcpp::NumericMatrix x = term["x"];
  const Rcpp::NumericMatrix reference = term["reference"];
  return std::make_unique<nsbi::Likelihood>(nsbi::estimator_from_r(term["de"]),
                                            roles.at(term["role"]), nsbi::view_of(x),
                                            nsbi::view_of(reference).row(0), runtime);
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

}  // namespace

// One column of sums, or one column for each row of data.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix engine_log_likelihood(const Rcpp::List& term, const Rcpp::NumericMatrix& theta,
                                          bool sum_rows, const Rcpp::List& options) {
  constexpr nsbi::Index kBlockRows = 4096;
  const int columns = sum_rows ? 1 : as<Rcpp::NumericMatrix>(term["x"]).nrow();
  Rcpp::NumericMatrix result(theta.nrow(), columns);
  auto values = nsbi::Matrix::Map(result.begin(), result.nrow(), columns);
  nsbi::Call call(options);
  const auto likelihood = likelihood_from_r(SEXP(term), call.runtime());
  for (nsbi::Index first = 0; first < values.rows(); first += kBlockRows) {
    const nsbi::Index size = std::min(kBlockRows, values.rows() - first);
    const nsbi::Matrix features =
        likelihood->features(nsbi::view_of(theta).middleRows(first, size));
    if (sum_rows) {
      values.middleRows(first, size) = likelihood->sums(features, {0, likelihood->rows()});
    } else {
      likelihood->terms(features, values.middleRows(first, size));
    }
  }
  return result;
}

// It holds R's generator only to take a seed, because a custom prior calls R, which may use it.
// [[Rcpp::export(rng = false)]]
Rcpp::List engine_mcmc(const Rcpp::List& target, const Rcpp::NumericMatrix& prior_draws,
                       const Rcpp::List& control, const Rcpp::Function& on_progress,
                       const Rcpp::List& options) {
  const nsbi::Random random = [] {
    const Rcpp::RNGScope scope;
    return nsbi::random_from_r();
  }();
  nsbi::Call call(options);
  const nsbi::Prior prior = prior_from_r(target["prior"]);
  const nsbi::Prior training_prior = prior_from_r(target["training_prior"]);
  const auto likelihood = likelihood_from_r(target["likelihood"], call.runtime());
  const auto success = likelihood_from_r(target["success"], call.runtime());
  nsbi::Target posterior(nsbi::domain_from_r(target["domain"]),
                         {&prior, likelihood.get(), success.get(),
                          training_prior.blocks.empty() ? nullptr : &training_prior});
  const nsbi::ChainSettings settings{as<std::string>(control["sampler"]) == "nuts",
                                     control["n_chains"],
                                     control["warmup"],
                                     control["thin"],
                                     control["n_draws"],
                                     control["width"],
                                     control["max_steps"],
                                     as<std::string>(control["init_strategy"]) == "proposal"};
  const nsbi::ChainDraws draws = nsbi::run_chains(posterior, nsbi::view_of(prior_draws), settings,
                                                  random, [&](double done) { on_progress(done); });
  return List::create(Rcpp::_["theta"] = nsbi::matrix_to_r(draws.theta),
                      Rcpp::_["n_divergent"] = draws.divergences,
                      Rcpp::_["n_evals"] = static_cast<double>(posterior.evaluations()));
}
