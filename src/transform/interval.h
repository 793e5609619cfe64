#pragma once

#include <limits>

namespace nsbi {

// Maps an interval onto the real line: by a probit with two finite ends, by a logarithm with one.
struct Interval {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  bool on_log_scale = false;  // the probit is of the logarithm; needs 0 < lower and upper < Inf
  double edge = std::numeric_limits<double>::min();  // how far inside a value on a bound counts

  struct Image {
    double value;
    double log_slope;  // -Inf outside the interval
  };
  Image to_real(double x) const;
  // Finite and within the bounds, for any `u` but NaN.
  double from_real(double u) const;
  // Of from_real(), up to a constant. It stays exact where the value rounds to a bound.
  double log_slope_from_real(double u) const;
};

}  // namespace nsbi
