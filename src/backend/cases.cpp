#include "backend/cases.h"

#include <algorithm>
#include <numeric>

#include "backend/evaluator.h"
#include "backend/weight_vector.h"

namespace nsbi {
namespace {

Operations operations_for(const Graph& graph, ValueId wanted) {
  const std::vector<const Node*> nodes = nodes_between(graph, {}, {wanted});
  return {nodes.begin(), nodes.end()};
}

}  // namespace

HostCases host_cases(const Graph& graph, ValueId wanted,
                     const std::vector<const Sequence*>& sequences) {
  HostCases cases{nullptr, 0, 0, {}, operations_for(graph, wanted), wanted};
  if (graph.summary() == nullptr) return cases;
  cases.summary = graph.summary();
  cases.elements = elements_of(graph);
  cases.element_nodes = operations_for(graph, graph.summary()->x);
  for (const Sequence* sequence : sequences) {
    cases.sequences.push_back({cases.elements, const_cast<float*>(sequence->data()),
                               static_cast<int>(sequence->rows()),
                               static_cast<int>(sequence->cols()), sequence->rows()});
  }
  return cases;
}

Eigen::MatrixXf summaries_of(const Network& network, const std::vector<const Sequence*>& sequences,
                             Backend backend) {
  const Graph& graph = network.graph;
  if (backend.device == nullptr) {
    return summariser(graph, backend.kernels, false)->forward(network.weights.data(), sequences);
  }
  const Node& summary = *graph.summary();
  const auto cases = backend.device->cases(host_cases(graph, summary.y, sequences));
  const WeightVector weights(network.weights);
  const auto count = static_cast<int>(sequences.size());
  std::vector<int> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  Eigen::MatrixXf summaries(count, summary.y_width);
  const int tile = tile_rows(0, graph, backend, longest(sequences));
  for (int first = 0; first < count; first += tile) {
    const int size = std::min(tile, count - first);
    const int* chosen = rows.data() + first;
    cases->forward({chosen, chosen, chosen, size, {}}, weights.read(*backend.device), nullptr,
                   {summary.y, summaries.data() + first, size, summary.y_width, count});
  }
  return summaries;
}

}  // namespace nsbi
