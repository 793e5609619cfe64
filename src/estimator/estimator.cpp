#include "estimator/estimator.h"

#include <algorithm>

#include "backend/evaluator.h"
#include "core/require.h"
#include "graph/passes.h"
#include "networks/field.h"

namespace nsbi {

DensityShape Estimator::shape() const {
  std::vector<int> elements;
  for (const ElementFormat& format : encoder.elements) elements.push_back(format.width());
  return {encoder.input_width(),
          encoder.domain.real_dim(),
          encoder.domain.level_counts(),
          static_cast<int>(encoder.count_warps.size()),
          elements,
          encoder.domain.ordered_dim()};
}

int Estimator::summary_width() const {
  int width = 0;
  for (const Member& member : members) width += member.summary_width();
  return width;
}

int Estimator::tile_rows(int cached, Backend backend) const {
  if (members.empty()) return cached;
  int rows = std::numeric_limits<int>::max();
  for (const Member& member : members) {
    rows = std::min(rows, nsbi::tile_rows(cached, member.network.graph, backend));
  }
  return rows;
}

void Estimator::check() const {
  encoder.check();
  const auto [context, continuous, levels, counts, elements, ordered] = shape();
  const bool is_continuous = counts + ordered == 0 && std::all_of(levels.begin(), levels.end(),
                                                                  [](int n) { return n == 1; });
  require(is_continuous || !members.empty(), "a discrete target has no network");

  std::vector<int> expected{context};
  expected.insert(expected.end(), levels.begin(), levels.end());
  expected.insert(expected.end(), counts + ordered, kBinColumns);
  if (continuous > 0) expected.push_back(continuous);
  for (const auto& [network, share] : members) {
    const Graph& graph = network.graph;
    std::vector<int> found;
    for (const ValueId input : graph.inputs()) found.push_back(graph.width(input));
    if (field_of(graph)) {
      require(continuous > 0, "a field has no continuous target");
      found.resize(found.size() - 2);
    }
    require(found == expected && graph.width(graph.output()) == 1,
            "a network does not match its transforms");
    const std::vector<const Node*> summaries = graph.summaries();
    require(!graph.is_by_element(graph.output()) && summaries.size() == elements.size(),
            "a network does not match its sequences");
    for (std::size_t k = 0; k < elements.size(); ++k) {
      const std::vector<const Node*> path = path_to(graph, *summaries[k]);
      const ElementFormat& format = encoder.elements[k];
      require(path.front()->y_width == elements[k] && (path.size() > 1) == format.is_image &&
                  format.time < static_cast<int>(format.warps.size()) &&
                  format.usual_interval > 0 &&
                  (format.time < 0 || !(format.is_image || format.is_ordered)),
              "a network does not match its sequences");
    }
    require(share > 0 && share <= 1, "a network's share is out of range");
  }
}

}  // namespace nsbi
