#pragma once

#include <vector>

#include "graph/graph.h"

namespace nsbi {

// The part of a graph to run.
struct Program {
  std::vector<ValueId> given;  // besides the graph's sources
  std::vector<ValueId> wanted;
  // A backward pass to all weights and to the inputs listed. It starts from all that is wanted, of
  // which a device takes one.
  bool has_backward = false;
  std::vector<ValueId> differentiated_inputs = {};
};

// The nodes, in order, that compute `wanted` from `given` and the graph's sources.
std::vector<const Node*> nodes_between(const Graph& graph, const std::vector<ValueId>& given,
                                       const std::vector<ValueId>& wanted);

// The sources on the way to a summary: the input that takes its sequences, and then any patches.
std::vector<const Node*> path_to(const Graph& graph, const Node& summary);

// Whether a summary's elements attend to one another.
bool attends(const Graph& graph, const Node& summary);

// The first `count` inputs, and then any summaries.
std::vector<ValueId> context_values(const Graph& graph, int count);

// The values that depend on `inputs` alone and feed the rest of the graph, or are its output.
// Computed once for an observation, they serve all of its draws.
std::vector<ValueId> frontier(const Graph& graph, const std::vector<ValueId>& inputs);

// The steps that draw the `unknown` inputs from the log-density `density`, once `given`
// is known. Each column of each node is computed once, so an autoregressive transform is inverted
// for the arithmetic of one forward pass.
std::vector<InverseStep> inversion_schedule(const Graph& graph, const std::vector<ValueId>& given,
                                            const std::vector<ValueId>& unknown, ValueId density);

}  // namespace nsbi
