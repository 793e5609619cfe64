#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "sample/mixture.h"
#include "sample/target.h"

namespace nsbi {

// Generalised elliptical slice sampling (Nishihara et al., 2014). The target is written as a
// mixture times a residual, and each point slice-samples the residual around an ellipse that the
// mixture draws through it. Unlike a Metropolis step this always moves, and where the mixture fits
// it moves far in any dimension.
class EllipticalSlice {
 public:
  EllipticalSlice(Target& target, const Mixture& mixture, Matrix points)
      : target_(target),
        mixture_(mixture),
        points_(std::move(points)),
        residuals_(residuals_at(points_)) {}

  const Matrix& points() const { return points_; }

  void step(Random& random) {
    const Mixture::Ellipses ellipses = mixture_.draw_ellipses(points_, random);
    std::vector<Search> open;
    for (Index i = 0; i < points_.rows(); ++i) {
      const double angle = kTurn * random.uniform();
      open.push_back({i, residuals_[i] + random.log_uniform(), angle, angle - kTurn, angle});
    }
    for (int tries = 0; tries < kMaxTries && !open.empty(); ++tries) {
      Matrix candidates(open.size(), points_.cols());
      for (Index k = 0; k < candidates.rows(); ++k) {
        const Search& search = open[k];
        const auto centre = ellipses.centres.row(search.row);
        candidates.row(k) = centre + std::cos(search.angle) * (points_.row(search.row) - centre) +
                            std::sin(search.angle) * ellipses.axes.row(search.row);
      }
      open = settle(open, candidates, random);
    }
  }

 private:
  static constexpr double kTurn = 6.283185307179586;
  static constexpr int kMaxTries = 60;  // by then the bracket has all but closed on the point

  // One point's search for a residual above `level`. The point itself is at the angle 0.
  struct Search {
    Index row;
    double level;
    double angle;
    double lower;
    double upper;
  };

  Vector residuals_at(const Matrix& points) {
    return target_.log_density(points) - mixture_.log_density(points);
  }

  // Moves to the candidates in their slices. Returns the other searches, with narrower brackets.
  std::vector<Search> settle(const std::vector<Search>& open, const Matrix& candidates,
                             Random& random) {
    const Vector residuals = residuals_at(candidates);
    std::vector<Search> left;
    for (Index k = 0; k < candidates.rows(); ++k) {
      Search search = open[k];
      if (residuals[k] > search.level) {
        points_.row(search.row) = candidates.row(k);
        residuals_[search.row] = residuals[k];
        continue;
      }
      (search.angle < 0 ? search.lower : search.upper) = search.angle;
      search.angle = search.lower + (search.upper - search.lower) * random.uniform();
      left.push_back(search);
    }
    return left;
  }

  Target& target_;
  const Mixture& mixture_;
  Matrix points_;
  Vector residuals_;
};

// `count` distinct draws from the target, given particles that follow it but may hold copies. Each
// draw stays in its particle's mode, so the modes keep their weights.
inline Matrix spread_particles(Target& target, const Matrix& particles, Index count,
                               Random random) {
  constexpr int kStepsPerDraw = 2;
  const Mixture mixture(particles, random);
  const std::vector<int> order = random.permutation(static_cast<int>(particles.rows()));
  const Index chains = std::min(count, particles.rows());
  EllipticalSlice sampler(target, mixture, take_rows(particles, order.data(), chains));
  Matrix draws(count, particles.cols());
  for (Index first = 0; first < count; first += chains) {
    for (int step = 0; step < kStepsPerDraw; ++step) sampler.step(random);
    const Index size = std::min(chains, count - first);
    draws.middleRows(first, size) = sampler.points().topRows(size);
  }
  return draws;
}

}  // namespace nsbi
