#pragma once

#include "backend/weight_vector.h"
#include "graph/graph.h"

namespace nsbi {

// Penalises the summed norms of each data column's weights in the first layer, so that columns
// which carry no information are switched off before the network can memorise them.
class GroupLasso {
 public:
  GroupLasso(const Graph& graph, double strength, Backend backend);

  void add_gradient(const WeightVector& weights, WeightVector& gradient);

 private:
  Operation layer_;
  Backend backend_;
  float strength_;
  Floats pull_;
};

}  // namespace nsbi
