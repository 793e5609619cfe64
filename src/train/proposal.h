#pragma once

#include "train/atomic.h"

namespace nsbi {

// The objective for parameters that were drawn from proposals: automatic posterior transformation
// (Greenberg et al., 2019). It is the atomic loss of
//
//   f(theta, x) = log q(theta | x) - log p(theta),
//
// where p is the prior. That leaves q free wherever there are no atoms, so a case that was drawn
// from the prior also adds -f of its own pair, which is maximum likelihood.
class Proposal : public Atomic {
 public:
  // What the loss needs beyond the network's inputs, with a row for each row of the table.
  struct Columns {
    Eigen::MatrixXf locations;   // the context's linear prediction of the targets, whitened
    Eigen::VectorXf offsets;     // the targets' log-Jacobian, less their log-prior
    Eigen::VectorXf from_prior;  // 1 or 0
  };
  Proposal(int atoms, Columns columns) : Atomic(atoms), columns_(std::move(columns)) {}

  void load(const Graph& graph, const Slice& slice, const Random& noise,
            TrainingTile& tile) const override;
  void add(const Slice& slice, const float* output, BatchMeans batch, float* seed,
           LossSums& sums) const override;
  int neighbours() const override { return 1; }

 private:
  Columns columns_;
};

}  // namespace nsbi
