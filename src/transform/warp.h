#pragma once

#include <cmath>
#include <vector>

#include "core/matrix.h"

namespace nsbi {

// A monotone map that brings one column near a standard normal:
// (g((x - center) / scale) - mean) / sd, where g is asinh if `curved` and else the identity.
// A constant column has an infinite scale, and maps to zero.
struct Warp {
  double center = 0;
  double scale = 1;
  bool curved = false;
  double mean = 0;
  double sd = 1;

  double operator()(double x) const {
    const double t = (x - center) / scale;
    return ((curved ? arcsinh(t) : t) - mean) / sd;
  }

  double inverse(double y) const {
    const double t = y * sd + mean;
    return center + scale * (curved ? std::sinh(t) : t);
  }

  double log_slope(double x) const {
    return -std::log(sd * scale * (curved ? hypotenuse((x - center) / scale) : 1));
  }

 private:
  // sqrt(1 + t^2) and asinh(t), a few times as quick as the library's. The second is exact only to
  // 1e-16 near zero, and not in proportion, which is enough for a column of unit spread.
  static double hypotenuse(double t) {
    return std::abs(t) < 1e100 ? std::sqrt(1 + t * t) : std::abs(t);
  }
  static double arcsinh(double t) {
    return std::copysign(std::log(std::abs(t) + hypotenuse(t)), t);
  }
};

// The warp under which `values` are most likely Gaussian. It is the same in any units.
Warp choose_warp(std::vector<double> values, bool may_curve);

// Warps each column in place.
void apply_warps(const std::vector<Warp>& warps, Matrix& columns);

}  // namespace nsbi
