#pragma once

// Monotone rational-quadratic splines on [-bound, bound] with `count` bins, and the identity
// outside (Durkan et al., 2019). Parameters of zero give the identity everywhere.

#include "kernels/simd.h"

namespace nsbi {
namespace {

// The bins along one axis: a floored softmax of `count` parameters.
struct Partition {
  Vec extra[kMaxSplineBins];  // each bin's size above the floor
  float floor;
  float spare;  // the sum of `extra`

  NSBI_INLINE Partition(const Operands& op, const float* raw)
      : floor(2 * op.bound * kMinBinShare / static_cast<float>(op.count)),
        spare(2 * op.bound * (1 - kMinBinShare)) {
    Vec largest = load(raw);
    for (int k = 1; k < op.count; ++k) largest = max(largest, load(raw + k * op.stride));
    Vec total{};
    for (int k = 0; k < op.count; ++k) {
      extra[k] = exp(load(raw + k * op.stride) - largest);
      total += extra[k];
    }
    const Vec scale = spare / total;
    for (int k = 0; k < op.count; ++k) extra[k] *= scale;
  }

  // Adds the parameters' gradient, given those of the chosen bin's start and size.
  NSBI_INLINE void backward(const Operands& op, Mask bin, Vec start, Vec size, Vec dstart,
                            Vec dsize, float* draw) const {
    const Vec extra_before = start + op.bound - __builtin_convertvector(bin, Vec) * floor;
    const Vec mean = (dstart * extra_before + dsize * (size - floor)) / spare;
    for (int k = 0; k < op.count; ++k) {
      const Vec own = bin > k ? dstart : (bin == k ? dsize : Vec{});
      accumulate(draw + k * op.stride, extra[k] * (own - mean));
    }
  }
};

// The bin that holds each lane's value.
struct Bin {
  Mask number;
  Vec left, width, bottom, height;
  Vec raw0, raw1;      // the end slopes before their softplus
  Vec slope0, slope1;  // the slopes at the two ends
  Vec secant, bend;    // height / width, and slope0 + slope1 - 2 secant
};

template <bool kAlongOutput>
NSBI_INLINE Bin find_bin(const Operands& op, const Partition& widths, const Partition& heights,
                         const float* raw_slopes, Vec value) {
  Bin bin{};
  Vec left = splat(-op.bound);
  Vec bottom = left;
  Vec raw0{};
  for (int k = 0; k < op.count; ++k) {
    const Vec width = widths.extra[k] + widths.floor;
    const Vec height = heights.extra[k] + heights.floor;
    const Vec raw1 = k + 1 < op.count ? load(raw_slopes + k * op.stride) : Vec{};
    const Mask reached = ~(value < (kAlongOutput ? bottom : left));
    bin.number -= reached;
    bin.left = reached ? left : bin.left;
    bin.width = reached ? width : bin.width;
    bin.bottom = reached ? bottom : bin.bottom;
    bin.height = reached ? height : bin.height;
    bin.raw0 = reached ? raw0 : bin.raw0;
    bin.raw1 = reached ? raw1 : bin.raw1;
    left += width;
    bottom += height;
    raw0 = raw1;
  }
  bin.number -= 1;
  bin.slope0 = kMinSlope + softplus(bin.raw0 + kUnitSlopeOffset);
  bin.slope1 = kMinSlope + softplus(bin.raw1 + kUnitSlopeOffset);
  bin.secant = bin.height / bin.width;
  bin.bend = bin.slope0 + bin.slope1 - 2.0F * bin.secant;
  return bin;
}

// One vector of one column, located in its spline.
template <bool kAlongOutput>
struct SplinePoint {
  std::ptrdiff_t at;             // in x and y
  std::ptrdiff_t parameters_at;  // in p
  std::ptrdiff_t block;          // from the widths to the heights, and on to the slopes
  Vec given;
  Mask inside;
  Vec clamped;
  Partition widths;
  Partition heights;
  Bin bin;

  NSBI_INLINE SplinePoint(const Operands& op, int column, int row)
      : at(column * op.stride + row),
        parameters_at(column * op.stride * spline_parameters(op.count) + row),
        block(op.count * op.stride),
        given(load((kAlongOutput ? op.y : op.x) + at)),
        inside(abs(given) < op.bound),
        clamped(clamp(given, -op.bound, op.bound)),
        widths(op, op.p + parameters_at),
        heights(op, op.p + parameters_at + block),
        bin(find_bin<kAlongOutput>(op, widths, heights, op.p + parameters_at + 2 * block,
                                   clamped)) {}
};

// y = bottom + height numerator / denominator, and dy/dx = (secant / denominator)^2 rise.
struct Rational {
  Vec xi, rest, cross, numerator, denominator, rise;

  NSBI_INLINE Rational(const Bin& bin, Vec x)
      : xi(clamp((x - bin.left) / bin.width, 0, 1)),
        rest(1.0F - xi),
        cross(xi * rest),
        numerator(bin.secant * xi * xi + bin.slope0 * cross),
        denominator(bin.secant + bin.bend * cross),
        rise(bin.slope1 * xi * xi + 2.0F * bin.secant * cross + bin.slope0 * rest * rest) {}
};

inline void spline_forward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) store(op.log_det + r, Vec{});
  for (int j = 0; j < op.x_width; ++j) {
    for (int r = 0; r < op.rows; r += kLanes) {
      const SplinePoint<false> point(op, j, r);
      const Bin& bin = point.bin;
      const Rational f(bin, point.clamped);
      const Vec reciprocal = 1.0F / f.denominator;
      const Vec ratio = bin.secant * reciprocal;
      const Vec y = bin.bottom + bin.height * f.numerator * reciprocal;
      store(op.y + point.at, point.inside ? y : point.given);
      accumulate(op.log_det + r, point.inside ? log(ratio * ratio * f.rise) : Vec{});
    }
  }
}

inline void spline_backward(const Operands& op) {
  for (int j = 0; j < op.x_width; ++j) {
    for (int r = 0; r < op.rows; r += kLanes) {
      const SplinePoint<false> point(op, j, r);
      const Bin& bin = point.bin;
      const Rational f(bin, point.clamped);
      const Vec dy = point.inside ? load(op.dy + point.at) : Vec{};
      const Vec dlog = point.inside ? load(op.dlog_det + r) : Vec{};

      const Vec reciprocal = 1.0F / f.denominator;
      const Vec dnumerator = dy * bin.height * reciprocal;
      const Vec ddenominator = -(dnumerator * f.numerator + 2.0F * dlog) * reciprocal;
      const Vec drise = dlog / f.rise;
      const Vec dsecant = 2.0F * dlog / bin.secant + dnumerator * f.xi * f.xi +
                          2.0F * drise * f.cross + ddenominator * (1.0F - 2.0F * f.cross);
      const Vec dcross =
          dnumerator * bin.slope0 + 2.0F * bin.secant * drise + bin.bend * ddenominator;
      const Vec dxi = 2.0F * f.xi * (dnumerator * bin.secant + drise * bin.slope1) -
                      2.0F * f.rest * bin.slope0 * drise + dcross * (f.rest - f.xi);
      const Vec dx = dxi / bin.width;
      const Vec dsecant_per_width = dsecant / bin.width;
      accumulate(op.dx + point.at, point.inside ? dx : load(op.dy + point.at));

      float* dp = op.dp + point.parameters_at;
      point.widths.backward(op, bin.number, bin.left, bin.width, -dx,
                            -dx * f.xi - dsecant_per_width * bin.secant, dp);
      point.heights.backward(op, bin.number, bin.bottom, bin.height, dy,
                             dy * f.numerator * reciprocal + dsecant_per_width, dp + point.block);

      const Vec draw0 = ((dnumerator + ddenominator) * f.cross + drise * f.rest * f.rest) *
                        sigmoid(bin.raw0 + kUnitSlopeOffset);
      const Vec draw1 =
          (ddenominator * f.cross + drise * f.xi * f.xi) * sigmoid(bin.raw1 + kUnitSlopeOffset);
      for (int k = 0; k + 1 < op.count; ++k) {
        accumulate(dp + 2 * point.block + k * op.stride,
                   bin.number == k ? draw1 : (bin.number == k + 1 ? draw0 : Vec{}));
      }
    }
  }
}

inline void spline_inverse(const Operands& op) {
  for (int j = op.first; j < op.last; ++j) {
    for (int r = 0; r < op.rows; r += kLanes) {
      const SplinePoint<true> point(op, j, r);
      const Bin& bin = point.bin;
      // The paper's root, rearranged so that its discriminant is a sum of positive terms.
      const Vec up = clamp((point.clamped - bin.bottom) / bin.height, 0, 1);
      const Vec down = 1.0F - up;
      const Vec tilt = bin.slope0 * down - bin.slope1 * up;
      const Vec spread = 4.0F * bin.secant * bin.secant * up * down;
      const Vec root = sqrt(tilt * tilt + spread);
      const Vec lead = tilt < 0.0F ? spread / (root - tilt) : root + tilt;
      const Vec climb = 2.0F * bin.secant * up;
      const Vec x = bin.left + bin.width * climb / (climb + lead);
      store(op.x + point.at, point.inside ? x : point.given);
    }
  }
}

}  // namespace
}  // namespace nsbi
