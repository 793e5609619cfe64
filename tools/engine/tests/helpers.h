#pragma once

#include <doctest/doctest.h>

#include <string>

#include "core/matrix.h"
#include "graph/builder.h"
#include "native/executor.h"
#include "native/view.h"

namespace nsbi {

inline double largest_gap(const Matrix& a, const Matrix& b) {
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

// Moves a new network away from the identity, keeping its masks.
inline void perturb(Network& network, double size, Random& random) {
  for (float& weight : network.weights) {
    if (weight != 0) weight += static_cast<float>(size * random.normal());
  }
}

// How far `slope` is from that of `f` at `x`, to which f is set back. Rounding spoils a small step
// and a kink or knot a large one, so the best of several counts.
template <class Function>
double slope_error(const Function& f, float x, double slope) {
  double error = kInfinity;
  for (const float step : {0x1p-6F, 0x1p-8F, 0x1p-11F, 0x1p-13F}) {
    error = std::min(error, std::abs((f(x + step) - f(x - step)) / (2 * step) - slope));
  }
  f(x);
  return error;
}

template <class Test>
void at_each_width(const Test& test) {
  for (const Kernels* kernels : available_kernels()) {
    INFO("kernels: ", std::string(kernels->name));
    test(*kernels);
  }
}

}  // namespace nsbi
