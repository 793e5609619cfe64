// The objectives' seeds, the likelihood's gradient, the samplers and the evidence.

#include "estimator/fit.h"
#include "helpers.h"
#include "networks/families.h"
#include "sample/chains.h"
#include "sample/elliptical.h"
#include "sample/prior.h"
#include "sample/smc.h"
#include "train/binary.h"

namespace nsbi {
namespace {

PriorBlock normal_block(double mean, double sd) {
  return {family_density("normal", {Matrix::Constant(1, 1, mean), Matrix::Constant(1, 1, sd)}),
          Vector::Constant(1, -kInfinity), Vector::Constant(1, kInfinity)};
}

TEST_CASE("each objective's seeds are its gradient") {
  constexpr int kCases = 6;
  const std::vector<int> rows = row_numbers(kCases);
  const MaxLikelihood likelihood;
  const Atomic atomic(4);
  const Binary binary;
  const Binary balanced(Binary::kUsualBalance);
  const Proposal proposal(3, {Eigen::MatrixXf(kCases, 0), Eigen::VectorXf::LinSpaced(kCases, 0, 1),
                              Eigen::VectorXf::Unit(kCases, 2)});
  for (const Objective* objective :
       std::vector<const Objective*>{&likelihood, &atomic, &binary, &balanced, &proposal}) {
    Random random(1);
    const int atoms = objective->atoms();
    const Slice slice{rows.data(), 0, kCases, atoms,
                      contrast(rows.data(), kCases, 0, kCases, atoms)};
    Eigen::VectorXf output = normal_vector(Index{kCases} * atoms, random).cast<float>();
    Eigen::VectorXf seed = output;
    const auto sums = [&](double statistic) {
      LossSums total;
      objective->add(slice, output.data(), {1.0 / kCases, statistic}, seed.data(), total);
      return total;
    };
    sums(sums(0).statistic / kCases);
    const Eigen::VectorXf gradient = seed;
    for (Index k = 0; k < output.size(); ++k) {
      output[k] += 0.01F;
      const double above = objective->mean(sums(0), kCases);
      output[k] -= 0.02F;
      CHECK((above - objective->mean(sums(0), kCases)) / 0.02 ==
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
  const Job job{Domain({{}, {{0}, {}, 0, true}, {{}, {0, 1}}}),
                {x, theta},
                hold_out(random.permutation(800), 0, 80),
                {x.topRows(0), theta.topRows(0)},
                settings};
  const Fit fit = fit_neural({job}, Random(3), runtime).front();

  Factors factors;
  factors.push_back(function_factor(Prior{{normal_block(0, 1), normal_block(0, 1)}}));
  factors.push_back(learned_factor(fit.estimator, Role::kConditional, x.topRows(9), Vector::Zero(9),
                                   Vector::Zero(2), runtime));
  factors.push_back(
      for_each_row(function_factor(Prior{{normal_block(1, 9), normal_block(0, 7)}}), -1, 9));
  Target target(Domain({{}, {}}), std::move(factors));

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

TEST_CASE("SMC gives the exact evidence and posterior, from the prior or from any other start") {
  // theta ~ exponential(2), and 20 rows that each give exp(-(theta - 3)^2 / 2) / sqrt(2 pi).
  constexpr int kRows = 20;
  constexpr double kMean = 3 - 2.0 / kRows;
  const double exact =
      std::log(2) - 6 + 2.0 / kRows - (kRows - 1) * kLogTwoPi / 2 - std::log(kRows) / 2;
  const auto exponential = [](double rate) {
    return function_factor(Prior{{{family_density("exponential", {Matrix::Constant(1, 1, rate)}),
                                   Vector::Zero(1), Vector::Constant(1, kInfinity)}}});
  };
  Factors factors;
  factors.push_back(exponential(2));
  factors.push_back(for_each_row(function_factor(Prior{{normal_block(3, 1)}}), 1, kRows));
  Margin half_line;
  half_line.interval.lower = 0;
  Target target(Domain({half_line}), std::move(factors));

  for (const double rate : {2.0, 0.1}) {
    Random random(5);
    Matrix theta(8000, 1);
    for (Index i = 0; i < theta.rows(); ++i) theta(i, 0) = -random.log_uniform() / rate;
    const auto start = rate == 2 ? nullptr : exponential(rate);
    const Particles particles = smc(target, target.to_points(theta, random), random, start.get());
    CHECK(std::abs(particles.log_evidence - exact) < 0.15);
    CHECK(std::abs(target.to_parameters(particles.points).mean() - kMean) < 0.02);
  }
}

TEST_CASE("particles from many points fill two boxes evenly, and spread into distinct draws") {
  Factors factors;
  factors.push_back(function_factor([](const Matrix& theta) -> Vector {
    const auto t = theta.col(0).array();
    return ((t > -3 && t < -2) || (t > 1 && t < 1.5)).cast<double>().log();
  }));
  Target target(Domain({Margin()}), std::move(factors));
  Random random(6);
  const auto start = function_factor(Prior{{normal_block(0, 1)}});
  const Particles particles =
      smc(target, normal_matrix(100000, 1, random), random.fork(1), start.get(), 4000);
  CHECK(particles.points.rows() == 4000);
  CHECK(std::abs(particles.log_evidence - std::log(1.5)) < 0.08);

  Vector draws = spread_particles(target, particles.points, 9000, random.fork(2));
  std::sort(draws.begin(), draws.end());
  CHECK(std::adjacent_find(draws.begin(), draws.end()) == draws.end());
  CHECK(std::abs(draws[1500] + 2.75) < 0.03);
  CHECK(std::abs(draws[4500] + 2.25) < 0.05);
  CHECK(std::abs(draws[7500] - 1.25) < 0.03);
}

TEST_CASE("weights are counted as they would be allocated") {
  for (const char* name : {"maf", "spline_coupling", "mdn", "score", "resnet", "linear"}) {
    const DensitySpec spec{family_named(name), {12, 7}, 2, 3, 4, 3.0, {6, 3}};
    const DensityShape shape{5, 3, {2}, 1};
    const auto allocated = static_cast<double>(new_network(spec, shape, Random(1)).weights.size());
    // The buffer is padded to whole vectors.
    CHECK(count_weights(spec, shape) <= allocated - 4);
    CHECK(count_weights(spec, shape) > allocated - 36);
    CHECK(new_network(spec, shape, std::nullopt).weights.empty());
  }
}

}  // namespace
}  // namespace nsbi
