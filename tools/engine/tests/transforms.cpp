#include "helpers.h"
#include "linear/logistic.h"
#include "linear/regression.h"
#include "transform/domain.h"
#include "transform/normal.h"
#include "transform/warp.h"

namespace nsbi {
namespace {

std::vector<double> to_vector(const Matrix& values) {
  return {values.data(), values.data() + values.size()};
}

TEST_CASE("the normal quantile inverts the distribution function") {
  CHECK(normal_quantile(0.025) == doctest::Approx(-1.959963984540054).epsilon(1e-14));
  for (int step = 0; step <= 360; ++step) {
    const double z = -0.1 * step;
    CHECK(normal_quantile(normal_cdf(z)) == doctest::Approx(z).epsilon(1e-12));
  }
}

TEST_CASE("each kind of interval inverts, with the right slope") {
  for (const Interval& interval : {Interval{}, Interval{2}, Interval{-kInfinity, 5},
                                   Interval{-3, 8}, Interval{1e-3, 1e4, true}}) {
    for (const double u : {-4.0, -0.7, 0.2, 3.5}) {
      const Interval::Image image = interval.to_real(interval.from_real(u));
      const double slope = (interval.from_real(u + 1e-4) - interval.from_real(u - 1e-4)) / 2e-4;
      CHECK(image.value == doctest::Approx(u).epsilon(1e-9));
      CHECK(image.log_slope == doctest::Approx(-std::log(slope)).epsilon(1e-5));
    }
    for (const double u : {-kInfinity, -1e3, 1e3, kInfinity}) {
      CHECK(std::isfinite(interval.to_real(interval.from_real(u)).value));
      CHECK(interval.to_real(interval.from_real(u)).log_slope > -kInfinity);
    }
  }
  CHECK(Interval{0, 1}.to_real(1.001).log_slope == -kInfinity);
}

TEST_CASE("a domain with a simplex and levels inverts") {
  const Margin share{{0}, {}, 1};
  const Domain domain({share, share, share, {{}, {-1, 4, 6}, 0}, {{0, 1}, {}, 0}});
  Matrix targets(2, 5);
  targets << 0.2, 0.3, 0.5, 4, 0.9, 0.01, 0.9, 0.09, -1, 0.1;
  const Unconstrained free = domain.unconstrain(targets);
  CHECK(free.real.cols() == 3);
  CHECK(largest_gap(domain.constrain(free.real, free.one_hot), targets) < 1e-12);
  targets(0, 3) = 5;
  CHECK(domain.unconstrain(targets).log_jacobian[0] == -kInfinity);
}

TEST_CASE("a warp leaves a normal straight, tames a log-normal, and ignores units") {
  Random random(1);
  const Matrix normal = normal_matrix(5000, 1, random);
  CHECK_FALSE(choose_warp(to_vector(normal), true).curved);

  const Matrix skewed = (3 * normal).array().exp();
  const Warp warp = choose_warp(to_vector(skewed), true);
  for (const double z : {-1.5, 0.0, 2.5}) {
    const double x = std::exp(3 * z);
    CHECK(std::abs(warp(x) - z) < 0.15);
    CHECK(warp.inverse(warp(x)) == doctest::Approx(x));
    const double slope = (warp(x * 1.0001) - warp(x * 0.9999)) / (2e-4 * x);
    CHECK(warp.log_slope(x) == doctest::Approx(std::log(slope)));
    for (const double unit : {1e-200, 1e200}) {
      CHECK(choose_warp(to_vector(unit * skewed), true)(unit * x) == doctest::Approx(warp(x)));
    }
  }
}

TEST_CASE("regressions recover their coefficients, and the shrunken one drops noise") {
  Random random(2);
  Matrix truth = Matrix::Zero(40, 2);
  truth.topRows(2) << 1, -2, 0.5, 0;
  const auto gather = [&](int rows) {
    const Matrix features = normal_matrix(rows, 40, random);
    Moments moments(40, 2);
    moments.add(features, features * truth + 0.5 * normal_matrix(rows, 2, random));
    return moments;
  };
  const Moments moments = gather(2000);
  const LinearGaussian plain = least_squares(moments);
  const LinearGaussian shrunken = shrunken_regression(moments, gather(1000));
  CHECK(largest_gap(plain.coefficients, truth) < 0.05);
  CHECK(largest_gap(plain.cholesky, 0.5 * Matrix::Identity(2, 2)) < 0.03);
  CHECK((shrunken.coefficients - truth).norm() < 0.6 * (plain.coefficients - truth).norm());
}

TEST_CASE("logistic regression finds the log-odds of two normals") {
  Random random(3);
  Matrix features = normal_matrix(20000, 1, random);
  Vector labels = Vector::Zero(20000);
  labels.head(10000).setOnes();
  features += 2 * labels;
  Team team(1);
  const Logistic fit = logistic_regression(features, labels, team);
  CHECK(fit.slopes[0] == doctest::Approx(2).epsilon(0.03));
  CHECK(fit.intercept == doctest::Approx(-2).epsilon(0.03));
  CHECK(logistic_regression(labels, labels, team).slopes.allFinite());  // separable
}

}  // namespace
}  // namespace nsbi
