#pragma once

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "train/objective.h"

namespace nsbi {

// The atomic loss of a log-ratio f (Durkan et al., 2020): pick out the parameters that made x from
// among `atoms` candidates. With theta_0 the true ones,
//
//   loss = log sum_k exp f(theta_k, x) - f(theta_0, x).
class Atomic : public Objective {
 public:
  explicit Atomic(int atoms) : atoms_(atoms) { require(atoms > 1, "a contrast needs two atoms"); }

  void add(const Slice& slice, const float* output, BatchMeans batch, float* seed,
           LossSums& sums) const override {
    const auto share = static_cast<float>(batch.share);
    double loss = 0;
    for (int i = 0; i < slice.cases; ++i, output += slice.atoms, seed += slice.atoms) {
      const float largest = *std::max_element(output, output + slice.atoms);
      float total = 0;
      for (int k = 0; k < slice.atoms; ++k) total += seed[k] = std::exp(output[k] - largest);
      const float scale = share / total;
      for (int k = 0; k < slice.atoms; ++k) seed[k] *= scale;
      seed[0] -= share;
      loss += largest + std::log(total) - output[0];
    }
    sums.loss += loss;
  }
  int atoms() const override { return atoms_; }
  int neighbours() const override { return atoms_; }

 private:
  int atoms_;
};

}  // namespace nsbi
