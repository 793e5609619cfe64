#pragma once

#include <Eigen/Core>
#include <memory>

#include "core/sequence.h"
#include "native/executor.h"

namespace nsbi {

// The most elements that any has, of a list of pointers to sequences.
template <class Pointers>
Eigen::Index longest(const Pointers& sequences) {
  Eigen::Index most = 0;
  for (const auto& sequence : sequences) most = std::max(most, sequence->rows());
  return most;
}

// Runs the part of a graph before a summary. Time and memory follow the total number of elements.
// One thread each.
class Summariser {
 public:
  virtual ~Summariser() = default;

  // A row for each sequence. They must stay in place until backward() has run.
  virtual Eigen::MatrixXf forward(const float* weights, std::vector<const Sequence*> sequences) = 0;
  // Adds to `dweights` the gradient of the last forward(), given that of its result.
  virtual void backward(const float* weights, const Eigen::MatrixXf& seeds, float* dweights) = 0;
};

// `graph` must outlive the result, and `summary` be one of its nodes.
std::unique_ptr<Summariser> summariser(const Graph& graph, const Node& summary,
                                       const Kernels& kernels, bool has_backward);

}  // namespace nsbi
