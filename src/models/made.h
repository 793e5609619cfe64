#pragma once

#include <string>
#include <vector>

#include "graph/builder.h"

namespace nsbi {

// A masked autoregressive network (Germain et al., 2015). The parameters that it gives for column
// j of `x` depend on the context and on the columns before j.
//
// A unit of degree k sees the first k columns of x. Units are sorted by degree, which makes each
// mask a staircase. Degrees start at 0, so that the first column also sees the context.
class Made {
 public:
  Made(Builder& net, const std::string& name, ValueId x, ValueId context,
       const std::vector<int>& widths);

  // `per_column` adjacent parameters for each column of x.
  ValueId parameters(const std::string& name, int per_column) const;

 private:
  Builder& net_;
  int dim_;
  ValueId hidden_;
  std::vector<int> degrees_;
};

}  // namespace nsbi
