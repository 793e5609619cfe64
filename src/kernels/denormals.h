#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace nsbi {

// Treats denormal floats as zero while in scope. Decayed weights and moments reach them, and each
// costs an Intel core over a hundred cycles. Arm has no such penalty.
class FlushDenormals {
 public:
#ifdef __SSE2__
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushInputsAndResults); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  unsigned saved_;
#endif
};

}  // namespace nsbi
