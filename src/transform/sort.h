#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

namespace nsbi {

// Sorts values that hold no NaN, a few times as fast as comparisons do. Three counting passes order
// them by their leading bits, and only those that share all of these are compared.
inline void sort_values(std::vector<double>& values) {
  constexpr int kDigitBits = 11;
  constexpr int kDigits = 3;
  constexpr std::size_t kBins = std::size_t{1} << kDigitBits;
  if (values.size() < kBins / 4) {
    std::sort(values.begin(), values.end());
    return;
  }
  // Bits order as the numbers do once a negative's are all flipped, and a positive's sign is.
  const auto key = [](double value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    bits ^= (0 - (bits >> 63)) | (std::uint64_t{1} << 63);
    return bits >> (64 - kDigits * kDigitBits);
  };
  std::vector<double> moved(values.size());
  for (int digit = 0; digit < kDigits; ++digit) {
    const auto bin = [&](double value) { return (key(value) >> (digit * kDigitBits)) % kBins; };
    std::vector<std::size_t> starts(kBins + 1);
    for (const double value : values) ++starts[bin(value) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const double value : values) moved[starts[bin(value)]++] = value;
    values.swap(moved);
  }
  for (auto first = values.begin(); first != values.end();) {
    const auto last =
        std::find_if(first + 1, values.end(), [&](double v) { return key(v) != key(*first); });
    if (last - first > 1) std::sort(first, last);
    first = last;
  }
}

}  // namespace nsbi
