#pragma once

#include <doctest/doctest.h>

#include <string>

#include "core/matrix.h"
#include "graph/builder.h"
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

template <class Test>
void at_each_width(const Test& test) {
  for (const Kernels* kernels : available_kernels()) {
    INFO("kernels: ", std::string(kernels->name));
    test(*kernels);
  }
}

}  // namespace nsbi
