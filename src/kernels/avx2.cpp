// The kernels at eight lanes with fused multiply-add.
//
// Library headers come before the target pragma, and all that follows it has internal linkage.
// Otherwise the linker could pick an AVX copy of a shared function on a processor without AVX.

#include "kernels/kernels.h"

#ifdef NSBI_HAS_AVX

#include <immintrin.h>

#include "kernels/unaligned_moves.h"

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

namespace nsbi {
namespace {

constexpr int kLanes = 8;
constexpr int kRegisters = 16;
using Vec = float __attribute__((vector_size(32)));
using Quad = float __attribute__((vector_size(16)));

inline Vec max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
inline Vec min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
inline Vec sqrt(Vec a) { return _mm256_sqrt_ps(a); }

inline Quad sum_each(Vec a, Vec b, Vec c, Vec d) {
  // A blend keeps half of each operand in place, so each round needs one shuffle, not two.
  const Vec ab = _mm256_blend_ps(a, b, 0xCC) + _mm256_shuffle_ps(a, b, 0x4E);
  const Vec cd = _mm256_blend_ps(c, d, 0xCC) + _mm256_shuffle_ps(c, d, 0x4E);
  const Vec all = _mm256_shuffle_ps(ab, cd, 0x88) + _mm256_shuffle_ps(ab, cd, 0xDD);
  return _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
}

}  // namespace
}  // namespace nsbi

#include "kernels/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

const nsbi::Kernels nsbi::kAvx2Kernels = nsbi::kernel_table("avx2");

#endif
