// The kernels at sixteen lanes, under the rules that avx2.cpp states.

#include "kernels/kernels.h"

#ifdef NSBI_HAS_AVX

#include <immintrin.h>

#include "kernels/unaligned_moves.h"

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512dq,avx512vl,fma"))), apply_to = function)
#else
#pragma GCC target("avx512dq,avx512vl,fma")
#endif

namespace nsbi {
namespace {

constexpr int kLanes = 16;
constexpr int kRegisters = 32;
using Vec = float __attribute__((vector_size(64)));
using Quad = float __attribute__((vector_size(16)));

// With a mask of all lanes, because g++ 12 warns of an unset variable inside the plain forms.
constexpr __mmask16 kAll = 0xFFFF;
inline Vec max(Vec a, Vec b) { return _mm512_maskz_max_ps(kAll, a, b); }
inline Vec min(Vec a, Vec b) { return _mm512_maskz_min_ps(kAll, a, b); }
inline Vec sqrt(Vec a) { return _mm512_maskz_sqrt_ps(kAll, a); }

inline Quad sum_each(Vec a, Vec b, Vec c, Vec d) {
  const Vec ab = _mm512_maskz_unpacklo_ps(kAll, a, b) + _mm512_maskz_unpackhi_ps(kAll, a, b);
  const Vec cd = _mm512_maskz_unpacklo_ps(kAll, c, d) + _mm512_maskz_unpackhi_ps(kAll, c, d);
  const Vec all =
      _mm512_maskz_shuffle_ps(kAll, ab, cd, 0x44) + _mm512_maskz_shuffle_ps(kAll, ab, cd, 0xEE);
  const __m256 half = _mm512_extractf32x8_ps(all, 0) + _mm512_extractf32x8_ps(all, 1);
  return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
}

}  // namespace
}  // namespace nsbi

#include "kernels/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

const nsbi::Kernels nsbi::kAvx512Kernels = nsbi::kernel_table("avx512");

#endif
