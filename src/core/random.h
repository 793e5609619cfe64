#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace nsbi {

// A SplitMix64 stream. The standard distributions differ between libraries, so these are our own.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix(seed)) {}

  // An independent stream. Key it by purpose or task, never by thread.
  Random fork(std::uint64_t key) const {
    return Random(state_ ^ mix(key + kIncrement)).with_spread(spread_);
  }

  // The same stream, but its normal draws and those of its forks have this standard deviation.
  Random with_spread(double spread) const {
    Random wider = *this;
    wider.spread_ = spread;
    return wider;
  }

  // In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // Marsaglia's polar method.
  double normal() {
    if (std::exchange(has_spare_, false)) return spare_;
    while (true) {
      const double u = 2 * uniform() - 1;
      const double v = 2 * uniform() - 1;
      const double radius = u * u + v * v;
      if (radius >= 1 || radius == 0) continue;
      const double scale = spread_ * std::sqrt(-2 * std::log(radius) / radius);
      spare_ = v * scale;
      has_spare_ = true;
      return u * scale;
    }
  }

  // For accepting a move whose log-probability is above it.
  double log_uniform() { return std::log(1 - uniform()); }

  void shuffle(std::vector<int>& values) {
    for (std::size_t n = values.size(); n > 1; --n) {
      std::swap(values[n - 1], values[((next() >> 32) * n) >> 32]);
    }
  }

  std::vector<int> permutation(int n) {
    std::vector<int> order(n);
    std::iota(order.begin(), order.end(), 0);
    shuffle(order);
    return order;
  }

 private:
  static constexpr std::uint64_t kIncrement = 0x9E3779B97F4A7C15;

  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  std::uint64_t next() { return mix(state_ += kIncrement); }

  std::uint64_t state_;
  double spread_ = 1;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace nsbi
