#pragma once

#include <cmath>

namespace nsbi {

// A coordinate u for t = log(sd), in which its posterior has a width of about one wherever it lies.
// Well below the standard error e of one level's effect, t is as wide as its prior. Well above, its
// sd is 1 / sqrt(2 levels). A posterior that spans both would have a long tail, so
//
//   u = t + sqrt(levels / 2) log(1 + sd^2 / e^2).
struct Stretch {
  double strength = 0;  // that root, or 0 to leave a coordinate as it is
  double log_error = 0;

  double operator()(double t) const {
    const double excess = 2 * (t - log_error);
    return t + strength * (std::fmax(excess, 0) + std::log1p(std::exp(-std::abs(excess))));
  }
  double slope(double t) const { return 1 + 2 * strength * share(t); }
  double bend(double t) const { return 4 * strength * share(t) * (1 - share(t)); }

  // The map is convex, so Newton's steps from above fall to the root and never pass it.
  double inverse(double u) const {
    double t = std::fmin(u, (u + 2 * strength * log_error) / (1 + 2 * strength));
    while (true) {
      const double step = (operator()(t) - u) / slope(t);
      t -= step;
      if (!(step > 1e-14 * (1 + std::abs(t)))) return t;
    }
  }

 private:
  double share(double t) const { return 1 / (1 + std::exp(2 * (log_error - t))); }
};

}  // namespace nsbi
