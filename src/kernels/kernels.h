#pragma once

#include <cstddef>
#include <vector>

#include "graph/op.h"

// mingw misaligns 32-byte spills, so Windows keeps the baseline.
#if defined(__x86_64__) && !defined(_WIN32)
#define NSBI_HAS_AVX2 1
#endif

namespace nsbi {

// Kernels see row counts that are a multiple of this, the widest vector's lanes.
constexpr int kRowMultiple = 8;

// One node's buffers and attributes. Matrices are column-major, so a vector holds several rows.
struct Operands {
  int rows = 0;
  std::ptrdiff_t stride = 0;  // floats between columns
  int x_width = 0;
  int y_width = 0;
  int first = 0;  // Linear, Add and the inverses work on columns [first, last) only
  int last = 0;

  float* x = nullptr;
  float* p = nullptr;
  float* y = nullptr;
  float* log_det = nullptr;
  float* slope = nullptr;  // the activation's derivative, kept for the backward pass

  // Gradients of the above. Kernels add to dx, dp and dweights, and may overwrite dy.
  float* dx = nullptr;
  float* dp = nullptr;
  float* dy = nullptr;
  float* dlog_det = nullptr;
  bool dx_is_unset = false;  // Linear and Add assign to such a buffer; others need it zeroed
  bool dp_is_unset = false;

  const float* weights = nullptr;  // y_width rows of x_width, then y_width biases
  float* dweights = nullptr;
  const int* index = nullptr;         // Node::index
  const int* first_reader = nullptr;  // Linear: the first output that sees each input
  Activation activation = Activation::kIdentity;
  int count = 0;
  float bound = 0;
};

struct OpKernels {
  void (*forward)(const Operands&);
  void (*backward)(const Operands&);
  // Writes x: from y for a bijection, from noise for a distribution. Null for other ops.
  void (*inverse)(const Operands&);
};

// One Adam update of `size` weights, a multiple of kRowMultiple.
struct AdamStep {
  std::size_t size = 0;
  float* weights = nullptr;
  float* average = nullptr;  // optional exponential average of the weights
  float* mean = nullptr;
  float* mean_square = nullptr;
  const float* gradient = nullptr;
  const float* penalised = nullptr;  // 1 where l2 and decay apply, else 0
  float gradient_scale = 1;
  float l2 = 0;     // added to the gradient
  float decay = 0;  // taken from the weight directly
  float rate = 0;   // bias correction included
  float beta1 = 0;
  float beta2 = 0;
  float epsilon = 0;
  float average_rate = 0;
};

// The float32 code for one vector width.
struct Kernels {
  const char* name;
  OpKernels ops[kOpCount];  // in the order of Op
  // Returns the penalised weights' sum of squares before the update.
  float (*adam)(const AdamStep&);
  // Sizes here are multiples of 16, as Graph::weight_buffer_size() is.
  void (*add_to)(std::size_t size, const float* part, float* total);
  float (*sum_squares)(std::size_t size, const float* values);
};

extern const Kernels kBaselineKernels;
#ifdef NSBI_HAS_AVX2
extern const Kernels kAvx2Kernels;
#endif

// The widths that this processor runs, from the baseline to the fastest.
std::vector<const Kernels*> available_kernels();

}  // namespace nsbi
