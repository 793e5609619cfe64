#include "kernels/kernels.h"

namespace nsbi {

std::vector<const Kernels*> available_kernels() {
  std::vector<const Kernels*> widths{&kBaselineKernels};
#ifdef NSBI_HAS_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    widths.push_back(&kAvx2Kernels);
  }
#endif
  return widths;
}

}  // namespace nsbi
