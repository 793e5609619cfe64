// The kernels at four lanes, which any processor runs.

#include "kernels/kernels.h"

namespace nsbi {
namespace {

constexpr int kLanes = 4;
constexpr int kRegisters = 16;
using Vec = float __attribute__((vector_size(16)));
using Quad = Vec;

inline Vec max(Vec a, Vec b) { return a > b ? a : b; }
inline Vec min(Vec a, Vec b) { return a < b ? a : b; }

inline Vec sqrt(Vec a) {
  return Vec{__builtin_sqrtf(a[0]), __builtin_sqrtf(a[1]), __builtin_sqrtf(a[2]),
             __builtin_sqrtf(a[3])};
}

inline Quad sum_each(Vec a, Vec b, Vec c, Vec d) {
  const Vec ab = Vec{a[0], b[0], a[1], b[1]} + Vec{a[2], b[2], a[3], b[3]};
  const Vec cd = Vec{c[0], d[0], c[1], d[1]} + Vec{c[2], d[2], c[3], d[3]};
  return Vec{ab[0], ab[1], cd[0], cd[1]} + Vec{ab[2], ab[3], cd[2], cd[3]};
}

}  // namespace
}  // namespace nsbi

#include "kernels/table.h"

const nsbi::Kernels nsbi::kBaselineKernels = nsbi::kernel_table("baseline");
