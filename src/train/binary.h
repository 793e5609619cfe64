#pragma once

#include <algorithm>
#include <cmath>

#include "train/objective.h"

namespace nsbi {

// The cross-entropy of telling a true pair from one with another case's parameters (Hermans et al.,
// 2020). With d = sigmoid(log-ratio),
//
//   loss = -(log d(true) + log(1 - d(other))) / 2 + balance * mean(d(true) + d(other) - 1)^2.
//
// The last term is of the whole batch, and makes posteriors err on the wide side (Delaunoy et al.,
// 2022).
class Binary : public Objective {
 public:
  static constexpr double kUsualBalance = 100;
  explicit Binary(double balance = 0) : balance_(balance) {}

  void add(const Slice& slice, const float* output, BatchMeans batch, float* seed,
           LossSums& sums) const override {
    const double pull = 2 * balance_ * batch.statistic;
    double total = 0;
    for (int i = 0; i < slice.cases; ++i, output += 2, seed += 2) {
      const double own = sigmoid(output[0]);
      const double other = sigmoid(output[1]);
      total += (softplus(-output[0]) + softplus(output[1])) / 2;
      sums.statistic += own + other - 1;
      seed[0] = static_cast<float>(batch.share * (1 - own) * (pull * own - 0.5));
      seed[1] = static_cast<float>(batch.share * other * (pull * (1 - other) + 0.5));
    }
    sums.loss += total;
  }
  double mean(const LossSums& sums, int count) const override {
    const double imbalance = sums.statistic / count;
    return sums.loss / count + balance_ * imbalance * imbalance;
  }
  int atoms() const override { return 2; }
  bool has_batch_penalty() const override { return balance_ > 0; }

 private:
  static double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
  static double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

  double balance_;
};

}  // namespace nsbi
