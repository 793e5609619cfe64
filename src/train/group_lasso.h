#pragma once

#include "graph/graph.h"

namespace nsbi {

// Penalises the summed norms of each data column's weights in the first layer, so that columns
// which carry no information are switched off before the network can memorise them.
class GroupLasso {
 public:
  GroupLasso(const Graph& graph, double strength);

  void add_gradient(const Floats& weights, Floats& gradient);

 private:
  std::size_t offset_ = 0;
  std::ptrdiff_t inputs_ = 0;
  std::ptrdiff_t outputs_ = 0;
  float strength_;
  Floats pull_;
};

}  // namespace nsbi
