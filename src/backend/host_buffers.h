#pragma once

#include "backend/device.h"
#include "graph/graph.h"
#include "kernels/kernels.h"

namespace nsbi {

// The host's copies of those values of a graph that go to a device or come back from it.
class HostBuffers {
 public:
  HostBuffers(const Graph& graph, int capacity)
      : graph_(graph), stride_(round_up(capacity, kRowMultiple)), buffers_(graph.value_count()) {}

  std::ptrdiff_t stride() const { return stride_; }
  float* data(ValueId id) {
    buffers_[id].resize(graph_.width(id) * stride_);
    return buffers_[id].data();
  }

  HostValue of(ValueId id, int rows) { return {id, data(id), rows, graph_.width(id), stride_}; }
  HostValues of(const std::vector<ValueId>& ids, int rows) {
    HostValues values;
    for (const ValueId id : ids) values.push_back(of(id, rows));
    return values;
  }

 private:
  const Graph& graph_;
  std::ptrdiff_t stride_;
  std::vector<Floats> buffers_;
};

}  // namespace nsbi
