#pragma once

#include <memory>

#include "train/objective.h"

namespace nsbi {

// loss = -log q(target | context), which is minus the graph's output.
class MaxLikelihood : public Objective {
 public:
  void add(const Slice& slice, const float* output, BatchMeans batch, float* seed,
           LossSums& sums) const override {
    double total = 0;
    for (int i = 0; i < slice.cases; ++i) {
      total -= output[i];
      seed[i] = -static_cast<float>(batch.share);
    }
    sums.loss += total;
  }
  bool has_units() const override { return true; }
};

// The default wherever an objective is taken.
inline const std::shared_ptr<const Objective> kMaxLikelihood = std::make_shared<MaxLikelihood>();

}  // namespace nsbi
