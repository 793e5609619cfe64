#pragma once

#include <cstddef>
#include <vector>

#include "graph/passes.h"

namespace nsbi {

// A buffer's first column in the executor's arena.
using Slot = std::ptrdiff_t;
constexpr Slot kNoSlot = -1;

struct NodePlan {
  const Node* node = nullptr;
  Slot slope = kNoSlot;
  Slot dx = kNoSlot;
  Slot dp = kNoSlot;
  Slot dy = kNoSlot;
  Slot dlog_det = kNoSlot;
  bool dx_is_unset = false;
  bool dp_is_unset = false;
  std::vector<std::pair<Slot, int>> to_zero;  // buffers and their widths, before the backward step
};

// Where each buffer lies. Gradient buffers are reused once spent, which keeps a step in cache.
struct BufferPlan {
  BufferPlan(const Graph& graph, const Program& program);

  std::vector<NodePlan> nodes;
  std::vector<Slot> values;
  std::vector<Slot> gradients;
  Slot columns = 0;

 private:
  Slot allocate(int width);
  void plan_backward(const Graph& graph, const Program& program);
};

}  // namespace nsbi
