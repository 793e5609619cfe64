#include "native/executor.h"

#include <algorithm>

#include "kernels/denormals.h"

namespace nsbi {
namespace {

// An odd number of cache lines, so that a row's columns spread over all the cache's sets.
std::ptrdiff_t column_stride(int capacity) {
  constexpr std::ptrdiff_t kLine = 16;
  return (divide_up<std::ptrdiff_t>(capacity, kLine) | 1) * kLine;
}

std::vector<int> first_readers(const std::vector<int>& reach, int inputs) {
  std::vector<int> readers(inputs);
  for (int i = 0; i < inputs; ++i) {
    readers[i] = static_cast<int>(std::upper_bound(reach.begin(), reach.end(), i) - reach.begin());
  }
  return readers;
}

}  // namespace

void fill_noise(const Operation& node, float* x, float* y, std::ptrdiff_t stride, int rows,
                Random& random) {
  for (int j = 0; j < node.x_width && node.op != Op::kCategorical; ++j) {
    std::generate_n(x + j * stride, rows, [&] { return static_cast<float>(random.normal()); });
  }
  if (node.op != Op::kNormal) {
    std::generate_n(y, rows, [&] { return static_cast<float>(random.uniform()); });
  }
}

Executor::Executor(const Graph& graph, const Program& program, int capacity, const Kernels& kernels)
    : graph_(graph),
      kernels_(kernels),
      plan_(graph, program),
      stride_(column_stride(capacity)),
      arena_(plan_.columns * stride_),
      first_readers_(graph.value_count()),
      operands_(graph.value_count()) {
  for (const NodePlan& plan : plan_.nodes) operands_[plan.node->y] = bind(plan);
}

Operands Executor::bind(const NodePlan& plan) {
  const Node& node = *plan.node;
  Operands op;
  op.stride = stride_;
  op.x_width = node.x_width;
  op.y_width = op.last = node.y_width;
  op.x = value(node.x);
  op.p = node.p == kNoValue ? nullptr : value(node.p);
  op.y = value(node.y);
  op.log_det = node.log_det == kNoValue ? nullptr : value(node.log_det);
  op.slope = at(plan.slope);
  op.dx = at(plan.dx);
  op.dp = at(plan.dp);
  op.dy = at(plan.dy);
  op.dlog_det = at(plan.dlog_det);
  op.dx_is_unset = plan.dx_is_unset;
  op.dp_is_unset = plan.dp_is_unset;
  op.index = node.index.data();
  op.activation = node.activation;
  op.count = node.count;
  op.bound = node.bound;
  if (node.op == Op::kLinear && op.dx != nullptr) {
    first_readers_[node.y] = first_readers(node.index, op.x_width);
    op.first_reader = first_readers_[node.y].data();
  }
  return op;
}

const OpKernels& Executor::kernels_of(const Operation& node) const {
  return kernels_.ops[static_cast<int>(node.op)];
}

void Executor::forward(const float* weights, int rows) {
  [[maybe_unused]] const FlushDenormals flush;
  for (const NodePlan& plan : plan_.nodes) {
    Operands& op = operands_[plan.node->y];
    op.rows = round_up(rows, kernels_.lanes);
    op.weights = weights + plan.node->weight_offset;
    op.segments = segments_.data();
    op.segment_count = static_cast<int>(segments_.size());
    kernels_of(*plan.node).forward(op);
  }
}

void Executor::backward(float* dweights) {
  [[maybe_unused]] const FlushDenormals flush;
  for (auto plan = plan_.nodes.rbegin(); plan != plan_.nodes.rend(); ++plan) {
    for (const auto& [slot, width] : plan->to_zero) std::fill_n(at(slot), width * stride_, 0.0F);
    Operands& op = operands_[plan->node->y];
    op.dweights = dweights == nullptr ? nullptr : dweights + plan->node->weight_offset;
    kernels_of(*plan->node).backward(op);
  }
}

void Executor::invert(const std::vector<InverseStep>& schedule, const float* weights, int rows,
                      Random& random) {
  [[maybe_unused]] const FlushDenormals flush;
  for (const InverseStep& step : schedule) {
    Operands op = operands_[step.node->y];
    op.rows = round_up(rows, kernels_.lanes);
    op.weights = weights + step.node->weight_offset;
    op.first = step.first;
    op.last = step.last;
    if (takes_noise(step.node->op)) fill_noise(*step.node, op.x, op.y, stride_, rows, random);
    const OpKernels& kernels = kernels_of(*step.node);
    (step.is_inverse ? kernels.inverse : kernels.forward)(op);
  }
}

}  // namespace nsbi
