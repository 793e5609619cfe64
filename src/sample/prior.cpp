#include "sample/prior.h"

#include <Eigen/Cholesky>
#include <cmath>
#include <map>

namespace nsbi {
namespace {

double square(double x) { return x * x; }

// a log(x), where 0 log(0) is 0.
double times_log(double a, double x) { return a == 0 ? 0 : a * std::log(x); }

using Scalar = double (*)(double x, const std::vector<double>& a);

Scalar scalar_family(const std::string& name) {
  using Args = const std::vector<double>&;
  const std::map<std::string, Scalar> families{
      {"uniform", [](double /*x*/, Args /*a*/) { return 0.0; }},
      {"loguniform", [](double x, Args /*a*/) { return -std::log(x); }},
      {"normal", [](double x, Args a) { return -square((x - a.at(0)) / a.at(1)) / 2; }},
      {"lognormal",
       [](double x, Args a) {
         return -square((std::log(x) - a.at(0)) / a.at(1)) / 2 - std::log(x);
       }},
      {"exponential", [](double x, Args a) { return -a.at(0) * x; }},
      {"gamma", [](double x, Args a) { return times_log(a.at(0) - 1, x) - a.at(1) * x; }},
      {"beta",
       [](double x, Args a) { return times_log(a.at(0) - 1, x) + times_log(a.at(1) - 1, 1 - x); }},
      {"cauchy", [](double x, Args a) { return -std::log1p(square((x - a.at(0)) / a.at(1))); }},
      {"student_t", [](double x, Args a) {
         return -(a.at(0) + 1) / 2 * std::log1p(square((x - a.at(1)) / a.at(2)) / a.at(0));
       }}};
  return families.at(name);
}

}  // namespace

std::function<Vector(const MatrixView&)> family_density(const std::string& family,
                                                        const std::vector<Matrix>& arguments) {
  if (family == "mvnormal") {
    return
        [mean = arguments.at(0), root = Eigen::LLT<Matrix>(arguments.at(1))](const MatrixView& x) {
          return standard_normal(
              root.matrixL().solve(x.transpose().colwise() - mean.col(0)).transpose());
        };
  }
  if (family == "dirichlet") {
    return [alpha = arguments.at(0)](const MatrixView& x) -> Vector {
      return x.array().max(1e-300).log().matrix() * (alpha.array() - 1).matrix();
    };
  }
  if (family == "categorical") {
    return [values = arguments.at(0), prob = arguments.at(1)](const MatrixView& x) -> Vector {
      return x.col(0).unaryExpr(
          [&](double value) { return std::log((values.array() == value).select(prob, 0).sum()); });
    };
  }
  std::vector<double> numbers(arguments.size());
  for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = arguments[k].sum();
  return [density = scalar_family(family), numbers](const MatrixView& x) -> Vector {
    return x.col(0).unaryExpr([&](double value) { return density(value, numbers); });
  };
}

Vector Prior::log_density(const Matrix& theta) const {
  Vector total = Vector::Zero(theta.rows());
  Index column = 0;
  for (const PriorBlock& block : blocks) {
    total += block.log_density(theta.middleCols(column, block.lower.size()));
    for (Index k = 0; k < block.lower.size(); ++k, ++column) {
      const auto values = theta.col(column).array();
      total = (values >= block.lower[k] && values <= block.upper[k]).select(total, -kInfinity);
    }
  }
  return finite_or_impossible(total);
}

}  // namespace nsbi
