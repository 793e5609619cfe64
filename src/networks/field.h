#pragma once

#include <array>
#include <optional>

#include "networks/density.h"

namespace nsbi {

// Flow matching (Lipman et al., 2023) and score matching (Song et al., 2021) learn the same thing.
// Scaled to unit variance, both mix a target x with normal noise, and determine a velocity v:
//
//   z = x cos(angle) + noise sin(angle),   v(z, angle) = E[dz / d(angle) | z].
//
// Following v carries the density to a standard normal as the angle goes to pi / 2. It is zero for
// a standard normal, so a new network starts at the linear-Gaussian answer.
//
// The clock runs from 0 to 1, and slowly at first, where fine detail is decided.
constexpr double kRightAngle = 1.57079632679489661923;
inline double angle_at(double clock) { return kRightAngle * clock * clock; }
inline double angle_rate(double clock) { return 2 * kRightAngle * clock; }

constexpr int kClockFeatures = 8;
std::array<float, kClockFeatures> clock_features(double clock);

// Adds the inputs "clock" and "aim", and gives log Normal(v(state) + aim; 0, I). Training sets the
// aim to -dz / d(angle), so that this is minus half the squared error, plus a constant.
// Shapes: `state`, the aim and v are n x d, the clock is n x kClockFeatures, `features` is
// n x hidden[0], and the result is n x 1.
ValueId field(Builder& net, const DensitySpec& spec, ValueId state, ValueId features);

struct FieldValues {
  ValueId state;
  ValueId clock;
  ValueId aim;
  ValueId velocity;  // with the aim added
  ValueId log_mass;  // of the discrete targets, or kNoValue
};

// Where a graph keeps its field, if it has one. Throws std::invalid_argument if that is malformed.
std::optional<FieldValues> field_of(const Graph& graph);

}  // namespace nsbi
