#include "kernels/kernels.h"

namespace nsbi {

std::vector<const Kernels*> available_kernels() {
  std::vector<const Kernels*> widths{&kBaselineKernels};
#ifdef NSBI_HAS_AVX
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    widths.push_back(&kAvx2Kernels);
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      widths.push_back(&kAvx512Kernels);
    }
  }
#endif
#ifdef NSBI_HAS_NEON
  widths.push_back(&kNeonKernels);
#endif
  return widths;
}

}  // namespace nsbi
