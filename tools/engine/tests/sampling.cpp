// The losses' seeds, the likelihood's gradient and the samplers.

#include "estimator/fit.h"
#include "helpers.h"
#include "sample/chains.h"
#include "train/loss.h"

namespace nsbi {
namespace {

TEST_CASE("each loss's seeds are its gradient") {
  constexpr int kCases = 6;
  for (const Loss loss :
       {Loss{}, Loss{Loss::kAtomic, 4}, Loss{Loss::kBinary, 2}, Loss{Loss::kBalanced, 2}}) {
    Random random(1);
    Eigen::VectorXf output = normal_vector(Index{kCases} * loss.atoms, random).cast<float>();
    Eigen::VectorXf seed = output;
    const auto sums = [&](double imbalance) {
      LossSums total;
      loss.add(output.data(), kCases, loss.atoms, {1.0 / kCases, imbalance}, seed.data(), total);
      return total;
    };
    sums(sums(0).imbalance / kCases);
    const Eigen::VectorXf gradient = seed;
    for (Index k = 0; k < output.size(); ++k) {
      output[k] += 0.01F;
      const double above = loss.mean(sums(0), kCases);
      output[k] -= 0.02F;
      CHECK((above - loss.mean(sums(0), kCases)) / 0.02 ==
            doctest::Approx(gradient[k]).epsilon(1e-3));
      output[k] += 0.01F;
    }
  }
}

TEST_CASE("an ensemble posterior's gradient is right, and both samplers agree on it") {
  Random random(2);
  const Matrix theta = normal_matrix(800, 2, random);
  Matrix x(800, 3);
  x << theta.col(0) + normal_matrix(800, 1, random),
      (theta.col(1) + normal_matrix(800, 1, random)).array().exp().floor(),
      (theta.col(1).array() > normal_matrix(800, 1, random).array()).cast<double>();
  Team team(2);
  const Runtime runtime{*available_kernels().back(), team};
  const FitSettings settings{
      std::vector<Recipe>(2, {{Family::kMaf, {8}, 1, 1, 4, 3.0, {}}, {15, 100, 1e-2, 15}})};
  const Fit fit = fit_neural(Domain({{}, {{0}, {}, 0, true}, {{}, {0, 1}}}), {x, theta},
                             hold_out(random.permutation(800), 0, 80),
                             {x.topRows(0), theta.topRows(0)}, settings, Random(3), runtime);

  const PriorBlock block{family_density("normal", {Matrix::Zero(1, 1), Matrix::Ones(1, 1)}),
                         Vector::Constant(1, -kInfinity), Vector::Constant(1, kInfinity)};
  const Prior prior{{block, block}};
  Likelihood likelihood(fit.estimator, Role::kConditional, x.topRows(9), Vector::Zero(2), runtime);
  Target target(Domain({{}, {}}), {&prior, &likelihood, nullptr, nullptr});

  const Matrix points = theta.topRows(20);
  Matrix gradients;
  CHECK(largest_gap(target.log_density(points, Matrix::Identity(2, 2), gradients),
                    target.log_density(points)) < 1e-3);
  for (Index j = 0; j < 2; ++j) {
    // The slope jumps at a spline's knots, so the best of three steps counts.
    Vector errors = Vector::Constant(20, kInfinity);
    for (const double step : {5e-3, 1e-3, 2e-4}) {
      const Matrix nudge = step * Vector::Unit(2, j).transpose().replicate(20, 1);
      const Vector rise = target.log_density(points + nudge) - target.log_density(points - nudge);
      errors = errors.cwiseMin((rise / (2 * step) - gradients.col(j)).cwiseAbs());
    }
    CHECK(errors.maxCoeff() < 0.03);
  }

  const auto mean = [&](bool use_nuts) -> Matrix {
    return run_chains(target, theta.topRows(200), {use_nuts, 4, 10, 1, 250, 5, 3}, Random(4))
        .theta.colwise()
        .mean();
  };
  CHECK(largest_gap(mean(false), mean(true)) < 0.06);
}

}  // namespace
}  // namespace nsbi
