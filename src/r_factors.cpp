#include "r_factors.h"

#include <map>
#include <string>

#include "r_format.h"
#include "sample/prior.h"

namespace nsbi {
namespace {

using Rcpp::as;
using Rcpp::List;

// An R function that gives a number for each row of a matrix.
std::function<Vector(const MatrixView&)> function_from_r(const Rcpp::Function& f, Model& model) {
  model.on_calling_thread = true;
  return [f](const MatrixView& theta) -> Vector {
    const Rcpp::NumericVector values = f(matrix_to_r(theta));
    require(values.size() == theta.rows(), "a log-density has the wrong length");
    return Vector::Map(values.begin(), values.size());
  };
}

Prior prior_from_r(const List& blocks, Model& model) {
  Prior prior;
  for (const List block : blocks) {
    const auto bounds = view_in_place(block["bounds"]);
    require(bounds.cols() == 2, "a prior's block lacks a bound");
    PriorBlock& parsed = prior.blocks.emplace_back(
        PriorBlock{{}, bounds.col(0), bounds.col(1), as<double>(block["log_mass"])});
    const auto family = as<std::string>(block["family"]);
    if (family == "custom") {
      parsed.log_density = function_from_r(block["args"], model);
      continue;
    }
    std::vector<Matrix> arguments;
    for (const Rcpp::NumericMatrix argument : as<List>(block["args"])) {
      arguments.emplace_back(view_of(argument));
    }
    parsed.log_density = family_density(family, arguments, bounds.rows());
  }
  return prior;
}

FactorMaker learned_from_r(const List& factor) {
  const std::map<std::string, Role> roles{{"conditional", Role::kConditional},
                                          {"ratio", Role::kRatio},
                                          {"joint", Role::kJoint},
                                          {"posterior", Role::kPosterior}};
  const Rcpp::NumericVector reference = factor["reference"];
  return [estimator = recall_estimator(factor["de"]), role = roles.at(factor["role"]),
          x = view_in_place(factor["x"]), offsets = view_in_place(factor["offsets"]),
          reference = Vector(Vector::Map(reference.begin(), reference.size()))](Rows rows,
                                                                                Runtime runtime) {
    require(rows.last <= x.rows() && offsets.rows() == x.rows() && offsets.cols() == 1,
            "a factor lacks rows of data");
    return learned_factor(*estimator, role, x.middleRows(rows.first, rows.size()),
                          offsets.col(0).segment(rows.first, rows.size()), reference, runtime);
  };
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): a repeated factor holds one other
FactorMaker factor_from_r(const List& factor, Model& model) {
  const auto kind = as<std::string>(factor["kind"]);
  if (kind == "learned") return learned_from_r(factor);
  if (kind == "repeated") {
    const FactorMaker make = factor_from_r(factor["factor"], model);
    const double power = factor["power"];
    return [make, power](Rows rows, Runtime runtime) {
      return for_each_row(make({0, 1}, runtime), power, rows.size());
    };
  }
  std::function<Vector(const Matrix&)> f;
  if (kind == "prior") {
    f = prior_from_r(factor["blocks"], model);
  } else {
    f = function_from_r(factor["log_density"], model);
  }
  return [f](Rows /*rows*/, Runtime /*runtime*/) { return function_factor(f); };
}

Model model_from_r(const List& factors, int rows) {
  Model model{{}, rows};
  for (const List factor : factors) model.makers.push_back(factor_from_r(factor, model));
  return model;
}

List draws_to_r(const ChainDraws& draws) {
  return List::create(Rcpp::_["theta"] = matrix_to_r(draws.theta),
                      Rcpp::_["n_divergent"] = draws.divergences,
                      Rcpp::_["n_evals"] = static_cast<double>(draws.evaluations),
                      Rcpp::_["autocorrelation"] = draws.autocorrelation,
                      Rcpp::_["log_evidence"] = draws.log_evidence);
}

}  // namespace nsbi
