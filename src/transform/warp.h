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
    return ((curved ? std::asinh(t) : t) - mean) / sd;
  }

  double inverse(double y) const {
    const double t = y * sd + mean;
    return center + scale * (curved ? std::sinh(t) : t);
  }

  double log_slope(double x) const {
    return -std::log(sd * (curved ? std::hypot(scale, x - center) : scale));
  }
};

// The warp under which `values` are most likely Gaussian. It is the same in any units.
Warp choose_warp(std::vector<double> values, bool may_curve);

// Warps each column in place.
void apply_warps(const std::vector<Warp>& warps, Matrix& columns);

}  // namespace nsbi
