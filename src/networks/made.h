#pragma once

#include "graph/builder.h"

namespace nsbi {

enum class Masking : std::uint8_t {
  kAutoregressive,  // each column sees those before it
  kCoupling,        // the second half sees the first, and the first sees only the context
};

// A masked network (Germain et al., 2015). The parameters that it gives for a column of `x` depend
// on the context and on the columns that the masking lets it see.
//
// A unit of degree k sees the first k columns of x. Units are sorted by degree, which makes each
// mask a staircase. Degrees start at 0, so that the first column also sees the context.
//
//   u_1 = silu((M_1 * W_1) x + V context + b_1),   u_k = silu((M_k * W_k) u_(k-1) + b_k),
//
// with 0/1 masks M. A layer that keeps the width also adds its input.
// Shapes: `x` is n x d, `context` is n x any, and parameters() are n x (d * per_column).
class Made {
 public:
  Made(Builder& net, const std::string& name, ValueId x, ValueId context,
       const std::vector<int>& widths, Masking masking);

  // `per_column` adjacent parameters for each column of x.
  ValueId parameters(const std::string& name, int per_column) const;

 private:
  std::vector<int> hidden_degrees(int units) const;

  Builder& net_;
  int dim_;
  Masking masking_;
  ValueId hidden_;
  std::vector<int> degrees_;
};

}  // namespace nsbi
