#pragma once

#include "estimator/cases.h"
#include "estimator/estimator.h"
#include "train/batch_loss.h"

namespace nsbi {

// Some cases under an estimator of one network, at weights that are being trained.
class Scored {
 public:
  Scored(const Estimator& estimator, const Cases& cases, Runtime runtime);

  Vector log_density(const WeightVector& weights);  // in the user's units
  // Adds the gradient of the log-densities' weighted sum, cut to a norm of `limit`.
  void add_gradient(const WeightVector& weights, const Vector& seeds, double limit,
                    WeightVector& gradient);

 private:
  EncodedCases cases_;
  BatchLoss network_;
  std::vector<int> rows_;
};

}  // namespace nsbi
