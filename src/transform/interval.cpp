#include "transform/interval.h"

#include <algorithm>
#include <cmath>

#include "core/matrix.h"
#include "transform/normal.h"

namespace nsbi {

Interval::Image Interval::to_real(double x) const {
  if (!std::isfinite(x) || x < lower || x > upper) {
    return {0, -std::numeric_limits<double>::infinity()};
  }
  // Distances from the nearer bound keep their precision, where a position in (0, 1) would not.
  double above = x == lower ? edge : x - lower;
  double below = x == upper ? edge : upper - x;
  if (std::isinf(lower) && std::isinf(upper)) return {x, 0};
  if (std::isinf(upper)) return {std::log(above), -std::log(above)};
  if (std::isinf(lower)) return {-std::log(below), -std::log(below)};

  if (on_log_scale) {
    above = std::log1p(above / lower);
    below = std::log1p(below / x);
  }
  const double z = normal_quantile(std::max(std::min(above, below) / (above + below), 1e-300));
  const double length = (above + below) * (on_log_scale ? x : 1);
  return {above < below ? z : -z, 0.5 * (z * z + kLogTwoPi) - std::log(length)};
}

double Interval::from_real(double u) const {
  double x = u;
  if (std::isfinite(lower) && std::isfinite(upper)) {
    const double share = normal_cdf(-std::abs(u));
    if (on_log_scale) {
      const double factor = std::exp(share * (std::log(upper) - std::log(lower)));
      x = u < 0 ? lower * factor : upper / factor;
    } else {
      x = u < 0 ? lower + share * (upper - lower) : upper - share * (upper - lower);
    }
  } else if (std::isfinite(lower)) {
    x = lower + std::exp(u);
  } else if (std::isfinite(upper)) {
    x = upper - std::exp(-u);
  }
  constexpr double kLargest = std::numeric_limits<double>::max();
  return std::clamp(x, -kLargest, kLargest);
}

double Interval::log_slope_from_real(double u) const {
  if (std::isfinite(lower) && std::isfinite(upper)) {
    return -0.5 * u * u + (on_log_scale ? std::log(from_real(u)) : 0);
  }
  if (std::isfinite(lower)) return u;
  return std::isfinite(upper) ? -u : 0;
}

}  // namespace nsbi
