#pragma once

#include <cstddef>
#include <vector>

#include "core/adam_step.h"
#include "graph/op.h"

#ifdef __x86_64__
#define NSBI_HAS_AVX 1
#endif
#if defined(__aarch64__) && defined(__ARM_NEON)
#define NSBI_HAS_NEON 1
#endif

namespace nsbi {

// Kernels run on whole vectors, so buffers are padded to a multiple of this, the most lanes.
constexpr int kRowMultiple = 16;

// The rows of one sequence in a tile. It starts at a multiple of kRowMultiple.
struct Segment {
  int first;
  int rows;
};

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
  const Segment* segments = nullptr;
  int segment_count = 0;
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

// The float32 code for one vector width.
struct Kernels {
  const char* name;
  int lanes;
  OpKernels ops[kOpCount];  // in the order of Op
  // Sizes here are multiples of 32, as Graph::weight_buffer_size() is.
  // Returns the penalised weights' sum of squares before the update.
  float (*adam)(std::size_t size, const AdamStep<float>&);
  void (*add_to)(std::size_t size, const float* part, float* total);
  float (*sum_squares)(std::size_t size, const float* values);
  // These move `count` blocks of kRowMultiple floats, which lie a step apart on either side.
  using Move = void (*)(const float* from, std::ptrdiff_t from_step, float* to,
                        std::ptrdiff_t to_step, int count);
  Move copy_blocks;
  Move add_blocks;
};

extern const Kernels kBaselineKernels;
#ifdef NSBI_HAS_AVX
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
#endif
#ifdef NSBI_HAS_NEON
extern const Kernels kNeonKernels;
#endif

// The widths that this processor runs, from the baseline to the fastest.
std::vector<const Kernels*> available_kernels();

}  // namespace nsbi
