#pragma once

// Included once for each vector width. The including file first defines kLanes, kRegisters, Vec,
// Quad (four floats), max, min, sqrt and sum_each (the lane sums of four vectors).

#include "kernels/adam.h"
#include "kernels/affine.h"
#include "kernels/attention.h"
#include "kernels/binned.h"
#include "kernels/columnwise.h"
#include "kernels/densities.h"
#include "kernels/linear.h"
#include "kernels/mixture.h"
#include "kernels/spline.h"

namespace nsbi {
namespace {

constexpr Kernels kernel_table(const char* name) {
  return {name,
          kLanes,
          {{nullptr, nullptr, nullptr},
           {linear_forward, linear_backward, nullptr},
           {add_forward, add_backward, nullptr},
           {multiply_forward, multiply_backward, nullptr},
           {permute_forward, permute_backward, permute_inverse},
           {affine_forward, affine_backward, affine_inverse},
           {spline_forward, spline_backward, spline_inverse},
           {normal_forward, normal_backward, normal_inverse},
           {mixture_forward, mixture_backward, mixture_inverse},
           {categorical_forward, categorical_backward, categorical_inverse},
           {binned_forward, binned_backward, nullptr},
           {bernoulli_forward, bernoulli_backward, nullptr},
           {subtract_forward, subtract_backward, nullptr},
           {nullptr, nullptr, nullptr},
           {lag_forward, lag_backward, nullptr},
           {nullptr, nullptr, nullptr},
           {nullptr, nullptr, nullptr},
           {attend_forward, attend_backward, nullptr},
           {nullptr, nullptr, nullptr}},
          adam,
          add_to,
          sum_squares,
          copy_blocks,
          add_blocks};
}

}  // namespace
}  // namespace nsbi
