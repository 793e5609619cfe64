#pragma once

// Loads, stores and elementary functions on Vec, accurate to a few float32 roundings.

#define NSBI_INLINE inline __attribute__((always_inline))
// R builds at -O2, which would otherwise keep register tiles in memory.
#define NSBI_UNROLL _Pragma("GCC unroll 8")

namespace nsbi {
namespace {

using Mask = decltype(Vec{} < Vec{});

template <class To, class From>
NSBI_INLINE To bit_cast(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

template <class Vector = Vec>
NSBI_INLINE Vector load(const float* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

// Stores as floats. A memcpy could alias anything, and would force Operands to be reloaded.
NSBI_INLINE void store(float* to, Vec value) {
  using Unaligned [[gnu::aligned(4)]] = Vec;
  *reinterpret_cast<Unaligned*>(to) = value;
}

NSBI_INLINE void accumulate(float* to, Vec value) { store(to, load(to) + value); }

// Subtracting zero folds away; adding it does not, because of -0.
NSBI_INLINE Vec splat(float value) { return value - Vec{}; }

NSBI_INLINE float sum_lanes(Vec value) { return sum_each(value, value, value, value)[0]; }

NSBI_INLINE Vec abs(Vec x) { return bit_cast<Vec>(bit_cast<Mask>(x) & 0x7FFFFFFF); }

NSBI_INLINE Vec clamp(Vec x, float low, float high) { return min(splat(high), max(splat(low), x)); }

// Saturates near 1e-38 and 1e38.
NSBI_INLINE Vec exp2(Vec x) {
  constexpr float kRounder = 12582912.0F;  // 1.5 * 2^23 leaves the nearest integer in the low bits
  x = clamp(x, -125.0F, 126.0F);
  const Vec shifted = x + kRounder;
  const Vec f = x - (shifted - kRounder);
  // Minimax polynomial for 2^f on [-1/2, 1/2], with relative error 1e-7.
  Vec power = f * 0.00132647269F + 0.00967151266F;
  power = power * f + 0.0555073374F;
  power = power * f + 0.240222421F;
  power = power * f + 0.693146978F;
  power = power * f + 1.0F;
  using Bits [[gnu::vector_size(sizeof(Vec))]] = unsigned;
  return bit_cast<Vec>(bit_cast<Bits>(power) + (bit_cast<Bits>(shifted) << 23));
}

constexpr float kLog2E = 1.44269504F;

NSBI_INLINE Vec exp(Vec x) { return exp2(x * kLog2E); }

// For positive, normal x.
NSBI_INLINE Vec log(Vec x) {
  constexpr int kRootHalfBits = 0x3F3504F3;
  const Mask offset = bit_cast<Mask>(abs(x)) - kRootHalfBits;
  const Vec mantissa = bit_cast<Vec>((offset & 0x007FFFFF) + kRootHalfBits);
  const Vec s = (mantissa - 1.0F) / (mantissa + 1.0F);
  const Vec s2 = s * s;
  const Vec series = ((s2 * (2.0F / 7) + 2.0F / 5) * s2 + 2.0F / 3) * s2 + 2.0F;
  return __builtin_convertvector(offset >> 23, Vec) * 0.693147181F + s * series;
}

NSBI_INLINE Vec sigmoid(Vec x) { return 1.0F / (1.0F + exp2(x * -kLog2E)); }

NSBI_INLINE Vec softplus(Vec x) { return max(Vec{}, x) + log(1.0F + exp(-abs(x))); }

// log(sum(exp(.))) of `count` vectors that lie `step` floats apart.
NSBI_INLINE Vec log_sum_exp(const float* values, std::ptrdiff_t step, int count) {
  Vec largest = load(values);
  for (int k = 1; k < count; ++k) largest = max(largest, load(values + k * step));
  Vec total{};
  for (int k = 0; k < count; ++k) total += exp(load(values + k * step) - largest);
  return largest + log(total);
}

// log(sum(exp(.))) of terms that arrive one at a time.
struct RunningLogSum {
  Vec largest;
  Vec total;

  NSBI_INLINE explicit RunningLogSum(Vec first) : largest(first), total(splat(1)) {}
  NSBI_INLINE void add(Vec term) {
    const Vec ratio = exp(-abs(term - largest));
    total = term > largest ? total * ratio + 1.0F : total + ratio;
    largest = max(largest, term);
  }
  NSBI_INLINE Vec value() const { return largest + log(total); }
};

// A log-scale squeezed into (-bound, bound), and its derivative.
struct SoftBounded {
  Vec value;
  Vec slope;
};

NSBI_INLINE SoftBounded soft_bound(Vec raw, float bound) {
  const Vec shrink = bound / (bound + abs(raw));
  return {raw * shrink, shrink * shrink};
}

}  // namespace
}  // namespace nsbi
