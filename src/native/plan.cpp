#include "native/plan.h"

#include <map>
#include <utility>

namespace nsbi {

BufferPlan::BufferPlan(const Graph& graph, const Program& program)
    : values(graph.value_count(), kNoSlot), gradients(graph.value_count(), kNoSlot) {
  const auto place = [&](ValueId value) {
    if (value != kNoValue && values[value] == kNoSlot) values[value] = allocate(graph.width(value));
  };
  for (const auto* list : {&graph.sources(), &program.given, &program.wanted}) {
    for (const ValueId value : *list) place(value);
  }
  for (const Node* node : nodes_between(graph, program.given, program.wanted)) {
    place(node->y);
    place(node->log_det);
    NodePlan& plan = nodes.emplace_back();
    plan.node = node;
    if (program.has_backward && node->activation == Activation::kSilu) {
      plan.slope = allocate(graph.width(node->y));
    }
  }
  if (program.has_backward) plan_backward(graph, program);
}

Slot BufferPlan::allocate(int width) { return std::exchange(columns, columns + width); }

void BufferPlan::plan_backward(const Graph& graph, const Program& program) {
  std::vector<bool> is_data(graph.value_count());
  for (const ValueId input : graph.sources()) is_data[input] = true;
  for (const ValueId input : program.differentiated_inputs) is_data[input] = false;

  std::map<int, std::vector<Slot>> spent;  // by width
  const auto acquire = [&](int width) {
    std::vector<Slot>& pool = spent[width];
    if (pool.empty()) return allocate(width);
    const Slot slot = pool.back();
    pool.pop_back();
    return slot;
  };
  for (const ValueId value : program.wanted) gradients[value] = allocate(graph.width(value));

  for (auto plan = nodes.rbegin(); plan != nodes.rend(); ++plan) {
    const Node& node = *plan->node;
    const bool assigns = node.op == Op::kLinear || node.op == Op::kAdd;
    // Gives `value` a gradient buffer, and tells whether nothing has been written to it yet.
    const auto open = [&](ValueId value, bool needs_zero) {
      if (value == kNoValue || gradients[value] != kNoSlot) return false;
      gradients[value] = acquire(graph.width(value));
      if (needs_zero) plan->to_zero.emplace_back(gradients[value], graph.width(value));
      return !needs_zero;
    };
    open(node.y, true);
    open(node.log_det, true);
    plan->dy = gradients[node.y];

    // A term of a sum has the sum's gradient, so it takes that buffer over.
    const ValueId term = node.op == Op::kAdd ? node.x : (assigns ? node.p : kNoValue);
    const bool hands_over = term != kNoValue && gradients[term] == kNoSlot;
    if (hands_over) gradients[term] = plan->dy;

    if (node.op != Op::kLinear || !is_data[node.x]) {
      plan->dx_is_unset = open(node.x, !assigns);
      plan->dx = gradients[node.x];
    }
    plan->dp_is_unset = open(node.p, !assigns);
    if (node.p != kNoValue) plan->dp = gradients[node.p];

    if (!hands_over) spent[graph.width(node.y)].push_back(plan->dy);
    if (node.log_det != kNoValue) {
      plan->dlog_det = gradients[node.log_det];
      spent[1].push_back(plan->dlog_det);
    }
  }
}

}  // namespace nsbi
