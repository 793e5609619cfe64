#include "sample/smc.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sample/mixture.h"

namespace nsbi {
namespace {

constexpr double kKeptShare = 0.4;  // of the effective particles, at each stage
constexpr int kMaxStages = 200;     // for one block of rows
constexpr int kMaxSweeps = 30;      // for one stage to settle

Vector weights_of(const Vector& log_likelihood, double step) {
  return (step * (log_likelihood.array() - log_likelihood.maxCoeff())).exp();
}

// The largest rise in temperature, up to `most`, that keeps enough particles effective. There
// need be no more than the `count` that will be resampled.
double choose_step(const Vector& log_likelihood, double most, Index count) {
  const auto possible = static_cast<double>((log_likelihood.array() > -kInfinity).count());
  const double enough = std::min(kKeptShare * possible, static_cast<double>(count));
  const auto keeps_enough = [&](double step) {
    const Vector weights = weights_of(log_likelihood, step);
    return weights.sum() * weights.sum() >= enough * weights.squaredNorm();
  };
  double step = most;
  while (step > 1e-300 && !keeps_enough(step)) step *= 0.8;
  return step;
}

// Systematic resampling.
std::vector<int> resample(const Vector& weights, Index count, Random& random) {
  std::vector<int> chosen(count);
  const double spacing = weights.sum() / static_cast<double>(count);
  double next = random.uniform() * spacing;
  int i = 0;
  for (int& slot : chosen) {
    for (; next >= weights[i] && i + 1 < weights.size(); ++i) next -= weights[i];
    slot = i;
    next += spacing;
  }
  return chosen;
}

// Takes particles from one density to another, through the log-densities a + b + t c as the
// temperature t rises from 0 to 1. `parts_of` gives the columns a, b and c for some points. The
// first stage leaves `count` of the points.
class Bridge {
 public:
  using Parts = std::function<Matrix(const Matrix& points)>;
  Bridge(Parts parts_of, Matrix& points, Index count, Random& random)
      : parts_of_(std::move(parts_of)),
        points_(points),
        count_(count),
        random_(random),
        parts_(parts_of_(points)) {}

  // Returns the log of the ratio of the two densities' integrals, which is the sum over the stages
  // of log mean(exp(step * c)).
  double cross(bool settles) {
    double log_ratio = 0;
    for (int stage = 1; temperature_ < 1; ++stage) {
      // Adding 0 * a gives no weight to a point where a is -Inf.
      const Vector log_likelihood = finite_or_impossible(parts_.col(2) + 0 * parts_.col(0));
      if (!(log_likelihood.maxCoeff() > -kInfinity)) throw NoLikelihood();
      const double most = 1 - temperature_;
      const double step = stage < kMaxStages ? choose_step(log_likelihood, most, count_) : most;
      temperature_ = step == most ? 1 : temperature_ + step;
      const Vector weights = weights_of(log_likelihood, step);
      log_ratio += std::log(weights.mean()) + step * log_likelihood.maxCoeff();
      const std::vector<int> chosen = resample(weights, count_, random_);
      points_ = take_rows(points_, chosen.data(), count_);
      parts_ = take_rows(parts_, chosen.data(), count_);
      settles ? settle() : rejuvenate();
    }
    return log_ratio;
  }

 private:
  // Rejuvenates until the mean log-density rises by no more than its standard error, and at the
  // last stage until it has failed to do so twice running.
  void settle() {
    const auto n = static_cast<double>(points_.rows());
    for (int sweep = 0, quiet = 0; sweep < kMaxSweeps && quiet < (temperature_ < 1 ? 1 : 2);
         ++sweep) {
      const Matrix before = parts_;
      rejuvenate();
      const Vector rises = (parts_ - before) * Eigen::Vector3d(1, 1, temperature_);
      quiet = rises.mean() > (rises.array() - rises.mean()).matrix().norm() / n ? 0 : quiet + 1;
    }
  }

  // Alternates jumps and random-walk steps, until the copies that resampling made have parted.
  void rejuvenate() {
    const Mixture mixture(points_, random_);
    const Index dim = points_.cols();
    double progress = 0;
    for (int round = 0; round < 6 + 4 * dim && progress < 0.9; ++round) {
      const bool jumps = round % 3 != 2;
      Matrix proposals(points_.rows(), dim);
      for (Index i = 0; i < points_.rows(); ++i) {
        proposals.row(i) =
            jumps
                ? mixture.draw(random_)
                : Vector(points_.row(i).transpose() +
                         mixture.local_root() * normal_vector(dim, random_) * 2.4 / std::sqrt(dim));
      }
      const Vector correction =
          jumps ? Vector(mixture.log_density(points_) - mixture.log_density(proposals))
                : Vector::Zero(points_.rows());
      progress += metropolis(proposals, correction) / (jumps ? 1 : static_cast<double>(dim));
    }
  }

  // Returns the share accepted.
  double metropolis(const Matrix& proposals, const Vector& correction) {
    const Matrix parts = parts_of_(proposals);
    const Vector gains = (parts - parts_) * Eigen::Vector3d(1, 1, temperature_) + correction;
    double accepted = 0;
    for (Index i = 0; i < points_.rows(); ++i) {
      if (!(random_.log_uniform() < gains[i])) continue;
      points_.row(i) = proposals.row(i);
      parts_.row(i) = parts.row(i);
      ++accepted;
    }
    return accepted / static_cast<double>(points_.rows());
  }

  Parts parts_of_;
  Matrix& points_;
  Index count_;
  Random& random_;
  Matrix parts_;
  double temperature_ = 0;
};

// The log of the target's integral by bridge sampling (Meng and Wong, 1996), between its particles
// and a mixture. Unlike the product over the stages, this loses nothing if particles lagged on the
// way. The mixture is fitted to one half of the particles, and would flatter those.
double bridge_evidence(Target& target, const Matrix& particles, double guess, Random& random) {
  const Index half = particles.rows() / 2;
  const Mixture mixture(particles.topRows(half), random);
  Matrix drawn(half, particles.cols());
  for (Index i = 0; i < half; ++i) drawn.row(i) = mixture.draw(random);
  const auto log_ratios = [&](const Matrix& points) -> Eigen::ArrayXd {
    return finite_or_impossible(target.log_density(points) - mixture.log_density(points)).array() +
           (target.log_constant(points.cols()) - mixture.log_constant());
  };
  const Eigen::ArrayXd at_particles = log_ratios(particles.bottomRows(half));
  const Eigen::ArrayXd at_drawn = log_ratios(drawn);
  for (int iteration = 0; iteration < 50; ++iteration) {
    guess += std::log((1 + (guess - at_drawn).min(700).exp()).inverse().sum() /
                      (1 + (at_particles - guess).min(700).exp()).inverse().sum());
  }
  return guess;
}

}  // namespace

Particles smc(Target& target, Matrix points, Random random, Factor* start, Index count,
              bool settles) {
  if (count == 0) count = points.rows();
  Particles particles{std::move(points)};
  const auto cross = [&](Bridge::Parts parts_of) {
    particles.log_evidence +=
        Bridge(std::move(parts_of), particles.points, count, random).cross(settles);
  };
  if (start != nullptr) {
    cross([&](const Matrix& at) {
      Matrix parts = Matrix::Zero(at.rows(), 3);
      parts.col(0) = target.log_density_of(*start, at);
      parts.col(2) = finite_or_impossible(target.log_density(at) - parts.col(0));
      return parts;
    });
  } else {
    std::vector<Index> ends{target.rows()};
    while (ends.back() > 4) ends.push_back(ends.back() / 2);
    Index first = 0;
    for (auto end = ends.rbegin(); end != ends.rend(); first = *end++) {
      const std::vector<Rows> old_and_new{{0, first}, {first, *end}};
      cross([&](const Matrix& at) { return target.parts(at, old_and_new); });
    }
  }
  if (settles) {
    particles.log_evidence =
        bridge_evidence(target, particles.points, particles.log_evidence, random);
  }
  return particles;
}

}  // namespace nsbi
