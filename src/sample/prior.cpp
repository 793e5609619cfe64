#include "sample/prior.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <map>

#include "core/require.h"

namespace nsbi {
namespace {

using Args = const std::vector<double>&;
using Density = std::function<Vector(const MatrixView&)>;

constexpr double kLogPi = 1.1447298858494001741;

double square(double x) { return x * x; }

// a log(x), where 0 log(0) is 0.
double times_log(double a, double x) { return a == 0 ? 0 : a * std::log(x); }

// log p(x) = kernel(x) + constant.
struct ScalarFamily {
  std::size_t arguments;
  double (*kernel)(double x, Args a);
  double (*constant)(Args a);
};

double normal_constant(Args a) { return -std::log(a[1]) - kLogTwoPi / 2; }

double student_constant(Args a) {
  // With many degrees of freedom the two gammas would cancel to noise.
  if (a[0] > 1e7) return -std::log(a[2]) - kLogTwoPi / 2;
  return std::lgamma((a[0] + 1) / 2) - std::lgamma(a[0] / 2) - (std::log(a[0]) + kLogPi) / 2 -
         std::log(a[2]);
}

const ScalarFamily& scalar_family(const std::string& name) {
  static const std::map<std::string, ScalarFamily> families{
      {"uniform",
       {2, [](double /*x*/, Args /*a*/) { return 0.0; },
        [](Args a) { return -std::log(a[1] - a[0]); }}},
      {"loguniform",
       {2, [](double x, Args /*a*/) { return -std::log(x); },
        [](Args a) { return -std::log(std::log(a[1]) - std::log(a[0])); }}},
      {"normal",
       {2, [](double x, Args a) { return -square((x - a[0]) / a[1]) / 2; }, normal_constant}},
      {"lognormal",
       {2, [](double x, Args a) { return -square((std::log(x) - a[0]) / a[1]) / 2 - std::log(x); },
        normal_constant}},
      {"exponential",
       {1, [](double x, Args a) { return -a[0] * x; }, [](Args a) { return std::log(a[0]); }}},
      {"gamma",
       {2, [](double x, Args a) { return times_log(a[0] - 1, x) - a[1] * x; },
        [](Args a) { return a[0] * std::log(a[1]) - std::lgamma(a[0]); }}},
      {"beta",
       {2, [](double x, Args a) { return times_log(a[0] - 1, x) + times_log(a[1] - 1, 1 - x); },
        [](Args a) { return std::lgamma(a[0] + a[1]) - std::lgamma(a[0]) - std::lgamma(a[1]); }}},
      {"cauchy",
       {2, [](double x, Args a) { return -std::log1p(square((x - a[0]) / a[1])); },
        [](Args a) { return -kLogPi - std::log(a[1]); }}},
      {"student_t",
       {3,
        [](double x, Args a) {
          return -(a[0] + 1) / 2 * std::log1p(square((x - a[1]) / a[2]) / a[0]);
        },
        student_constant}}};
  const auto found = families.find(name);
  require(found != families.end(), "a prior's family is unknown");
  return found->second;
}

Density scalar_density(const ScalarFamily& family, const std::vector<Matrix>& arguments) {
  require(arguments.size() == family.arguments, "a prior has the wrong number of arguments");
  std::vector<double> numbers(arguments.size());
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    require(arguments[k].size() == 1, "a prior's argument has the wrong size");
    numbers[k] = arguments[k](0, 0);
  }
  const double constant = family.constant(numbers);
  require(!std::isnan(constant), "a prior's argument is out of range");
  return [kernel = family.kernel, constant, numbers](const MatrixView& x) -> Vector {
    return x.col(0).unaryExpr([&](double value) { return kernel(value, numbers) + constant; });
  };
}

Density mvnormal_density(const Vector& mean, const Matrix& covariance) {
  const Eigen::LLT<Matrix> cholesky(covariance);
  require(cholesky.info() == Eigen::Success, "a prior's covariance is not positive definite");
  const Matrix root = cholesky.matrixL();
  return [mean, root](const MatrixView& x) -> Vector {
    const Matrix white = root.triangularView<Eigen::Lower>().solve(x.transpose().colwise() - mean);
    return standard_normal(white.transpose()).array() - root.diagonal().array().log().sum();
  };
}

Density dirichlet_density(const Vector& alpha) {
  const double constant =
      std::lgamma(alpha.sum()) - alpha.unaryExpr([](double a) { return std::lgamma(a); }).sum();
  return [alpha, constant](const MatrixView& x) -> Vector {
    Vector total = Vector::Constant(x.rows(), constant);
    for (Index j = 0; j < x.cols(); ++j) {
      // Under a small alpha, shares that round to zero are common, and must stay possible.
      const double least = alpha[j] > 1 ? 0 : 1e-300;
      total.array() += (alpha[j] - 1) * x.col(j).array().max(least).log();
    }
    // Loose enough for shares that were saved to six digits.
    const double tolerance = 1e-6 * static_cast<double>(x.cols());
    return ((x.rowwise().sum().array() - 1).abs() <= tolerance).select(total, -kInfinity);
  };
}

Density categorical_density(const Vector& values, const Vector& prob) {
  return [values, prob](const MatrixView& x) -> Vector {
    return x.col(0).unaryExpr([&](double value) {
      const double* first = values.data();
      const Index k = std::lower_bound(first, first + values.size(), value) - first;
      return k < values.size() && values[k] == value ? std::log(prob[k]) : -kInfinity;
    });
  };
}

}  // namespace

Density family_density(const std::string& family, const std::vector<Matrix>& arguments, Index dim) {
  const auto argument = [&](std::size_t k, Index rows, Index columns) -> const Matrix& {
    require(k < arguments.size() && arguments[k].rows() == rows && arguments[k].cols() == columns,
            "a prior's argument has the wrong size");
    return arguments[k];
  };
  if (family == "mvnormal") return mvnormal_density(argument(0, dim, 1), argument(1, dim, dim));
  if (family == "dirichlet") return dirichlet_density(argument(0, dim, 1));
  require(dim == 1 && !arguments.empty(), "a prior's block does not suit its family");
  if (family == "categorical") {
    const Index levels = arguments[0].rows();
    return categorical_density(argument(0, levels, 1), argument(1, levels, 1));
  }
  return scalar_density(scalar_family(family), arguments);
}

Vector Prior::operator()(const Matrix& theta) const {
  Vector total = Vector::Zero(theta.rows());
  Index column = 0;
  for (const PriorBlock& block : blocks) {
    require(column + block.lower.size() <= theta.cols(), "a prior has too many parameters");
    total.array() +=
        block.log_density(theta.middleCols(column, block.lower.size())).array() - block.log_mass;
    for (Index k = 0; k < block.lower.size(); ++k, ++column) {
      const auto values = theta.col(column).array();
      total = (values >= block.lower[k] && values <= block.upper[k]).select(total, -kInfinity);
    }
  }
  return total.array().isNaN().select(-kInfinity, total);
}

}  // namespace nsbi
