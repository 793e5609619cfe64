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

Eigen::MatrixXf summary_of(const Network& network, const Node& summary,
                           const std::vector<const Sequence*>& sequences, Backend backend) {
  const Graph& graph = network.graph;
  if (backend.device == nullptr) {
    return summariser(graph, summary, backend.kernels, false)
        ->forward(network.weights.data(), sequences);
  }
  HostCases host = host_cases(graph, summary.y);
  host.summaries = {host_summary(graph, summary, sequences)};
  const auto cases = backend.device->cases(host);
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

}  // namespace

HostCases host_cases(const Graph& graph, ValueId wanted) {
  return {nullptr, 0, 0, {}, operations_for(graph, wanted), wanted};
}

HostSummary host_summary(const Graph& graph, const Node& summary,
                         const std::vector<const Sequence*>& sequences) {
  const std::vector<const Node*> path = path_to(graph, summary);
  HostSummary host{&summary, path.front()->y, {}, {}, {}};
  // A device computes patches as it does any other op.
  for (std::size_t k = 0; k < path.size(); ++k) {
    if (k > 0) host.nodes.push_back(path[k]);
    const Operations level =
        operations_for(graph, k + 1 < path.size() ? path[k + 1]->x : summary.x);
    host.nodes.insert(host.nodes.end(), level.begin(), level.end());
  }
  for (const Sequence* sequence : sequences) {
    host.sequences.push_back({host.elements, const_cast<float*>(sequence->data()),
                              static_cast<int>(sequence->rows()),
                              static_cast<int>(sequence->cols()), sequence->rows()});
    host.heights.push_back(static_cast<int>(sequence->height));
  }
  return host;
}

Eigen::MatrixXf summaries_of(const Network& network,
                             const std::vector<std::vector<const Sequence*>>& sources,
                             Backend backend) {
  Eigen::MatrixXf all(sources.at(0).size(), 0);
  auto sequences = sources.begin();
  for (const Node* summary : network.graph.summaries()) {
    all.conservativeResize(Eigen::NoChange, all.cols() + summary->y_width);
    all.rightCols(summary->y_width) = summary_of(network, *summary, *sequences++, backend);
  }
  return all;
}

}  // namespace nsbi
