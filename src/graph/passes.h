#pragma once

#include <vector>

#include "graph/graph.h"

namespace nsbi {

// The nodes, in order, that compute `wanted` from `given` and the graph's sources.
std::vector<const Node*> nodes_between(const Graph& graph, const std::vector<ValueId>& given,
                                       const std::vector<ValueId>& wanted);

// The first `count` inputs, and then the summary if there is one.
std::vector<ValueId> context_values(const Graph& graph, int count);

// The values that depend on `inputs` alone and feed the rest of the graph, or are its output.
// Computed once for an observation, they serve all of its draws.
std::vector<ValueId> frontier(const Graph& graph, const std::vector<ValueId>& inputs);

// Runs a node forward or backward on columns [first, last).
struct InverseStep {
  const Node* node;
  bool is_inverse;
  int first;
  int last;
};

// The steps that draw the `unknown` inputs from the log-density `density`, once `given`
// is known. Each column of each node is computed once, so an autoregressive transform is inverted
// for the arithmetic of one forward pass.
std::vector<InverseStep> inversion_schedule(const Graph& graph, const std::vector<ValueId>& given,
                                            const std::vector<ValueId>& unknown, ValueId density);

}  // namespace nsbi
