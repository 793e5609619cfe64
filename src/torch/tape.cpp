#include "torch/tape.h"

#include <ATen/ops/zeros_like.h>

#include "torch/product.h"

namespace nsbi::torch {
namespace {

Tensor seed_of(Value& value, const Tensor& data) {
  return value.gradient.defined() ? value.take_gradient() : at::zeros_like(data);
}

}  // namespace

void Value::add_gradient(const Tensor& part) {
  if (varies && part.defined()) gradient = gradient.defined() ? gradient + part : part;
}

Tape::Tape(const Operations& nodes, Workspace& workspace) {
  auto& values = workspace.values;
  for (const Operation* node : nodes) {
    const Value& x = values.at(node->x);
    const Value& p = values[node->p];
    bool varies = x.varies || p.varies;
    Result result;
    if (node->op == Op::kLinear) {
      const Layer& layer = workspace.weights->layer(*node);
      result = linear(node->activation, layer.matrix, layer.bias_column, x.data, p.data);
      varies = varies || workspace.gradient != nullptr;
    } else {
      result = apply(*node, x.data, p.data, workspace.constants);
    }
    values[node->y] = {result.y, varies};
    if (node->log_det != kNoValue) values[node->log_det] = {result.log_det, varies};
    if (varies) records_.push_back({node, x.data, std::move(result)});
  }
}

void Tape::pull_back(Workspace& workspace) const {
  auto& values = workspace.values;
  Tensor ones;
  for (auto record = records_.rbegin(); record != records_.rend(); ++record) {
    const auto& [node, input, result] = *record;
    const Slopes slopes = result.pull_back(
        seed_of(values[node->y], result.y),
        node->log_det == kNoValue ? Tensor() : seed_of(values[node->log_det], result.log_det));
    Value& x = values[node->x];
    if (node->op != Op::kLinear) {
      x.add_gradient(slopes.x);
      values[node->p].add_gradient(slopes.p);
      continue;
    }
    const Tensor& dsum = slopes.x;
    values[node->p].add_gradient(dsum);
    if (x.varies) x.add_gradient(product(workspace.weights->layer(*node).transposed, dsum));
    if (workspace.gradient != nullptr) {
      // Patches change the number of rows.
      if (!ones.defined() || ones.size(0) != dsum.size(1)) ones = dsum.new_ones({dsum.size(1), 1});
      const Layer& gradient = workspace.gradient->layer(*node);
      add_product(gradient.matrix, dsum, input.t());
      add_product(gradient.bias_column, dsum, ones);
    }
  }
}

}  // namespace nsbi::torch
