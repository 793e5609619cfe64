// The kernels for 64-bit Arm: four lanes, fused multiply-add, and tiles sized for 32 registers.

#include "kernels/kernels.h"

#ifdef NSBI_HAS_NEON

#include <arm_neon.h>

#ifdef __clang__
#pragma STDC FP_CONTRACT ON  // which is the default only from clang 14
#endif

namespace nsbi {
namespace {

constexpr int kLanes = 4;
// Three of the 32 are kept back. A tile's four weights take turns in one register on x86, but
// compilers for Arm load them all at once, and would spill sums to make room.
constexpr int kRegisters = 29;
using Vec = float __attribute__((vector_size(16)));
using Quad = Vec;

inline Vec max(Vec a, Vec b) { return vmaxq_f32(a, b); }
inline Vec min(Vec a, Vec b) { return vminq_f32(a, b); }
inline Vec sqrt(Vec a) { return vsqrtq_f32(a); }

inline Quad sum_each(Vec a, Vec b, Vec c, Vec d) {
  return vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d));
}

}  // namespace
}  // namespace nsbi

#include "kernels/table.h"

const nsbi::Kernels nsbi::kNeonKernels = nsbi::kernel_table("neon");

#endif
