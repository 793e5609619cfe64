#pragma once

#include <algorithm>
#include <cmath>

#include "transform/domain.h"

namespace nsbi {

// The values of an ordered margin, as consecutive whole numbers called positions. A level's
// position is its rank from 0, and a whole number is its own position.
class Positions {
 public:
  // `margin` must outlive this.
  explicit Positions(const Margin& margin)
      : levels_(margin.levels),
        first_(levels_.empty() ? margin.interval.lower : 0),
        last_(levels_.empty() ? margin.interval.upper : static_cast<double>(levels_.size()) - 1) {}

  double first() const { return first_; }  // may be infinite, as may the last
  double last() const { return last_; }

  // NaN if the margin lacks this value.
  double of(double value) const {
    if (levels_.empty()) return nearest(value) == value ? value : NAN;
    const auto level = std::lower_bound(levels_.begin(), levels_.end(), value);
    if (level == levels_.end() || *level != value) return NAN;
    return static_cast<double>(level - levels_.begin());
  }

  // The position nearest to any number. NaN stays NaN.
  double nearest(double number) const {
    constexpr double kLargest = 0x1p52;  // beyond it, a double has no room for a bin's edges
    return std::clamp(std::clamp(std::floor(number + 0.5), -kLargest, kLargest), first_, last_);
  }

  // The value at the position nearest to `number`.
  double value_near(double number) const {
    const double position = nearest(number);
    if (levels_.empty() || std::isnan(position)) return position;
    return levels_[static_cast<std::size_t>(position)];
  }

 private:
  const std::vector<double>& levels_;
  double first_;
  double last_;
};

}  // namespace nsbi
