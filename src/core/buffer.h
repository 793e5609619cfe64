#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace nsbi {

// Aligns to cache lines, so that no vector load straddles two.
template <class T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheAligned() = default;
  template <class Other>
  explicit CacheAligned(const CacheAligned<Other>& /*other*/) {}

  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), kAlignment)); }
  void deallocate(T* data, std::size_t /*n*/) { ::operator delete(data, kAlignment); }
  bool operator==(const CacheAligned& /*other*/) const { return true; }
  bool operator!=(const CacheAligned& /*other*/) const { return false; }
};

using Floats = std::vector<float, CacheAligned<float>>;

template <class Integer>
constexpr Integer divide_up(Integer n, Integer divisor) {
  return (n + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer round_up(Integer n, Integer multiple) {
  return divide_up(n, multiple) * multiple;
}

}  // namespace nsbi
