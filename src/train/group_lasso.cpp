#include "train/group_lasso.h"

#include <Eigen/Core>
#include <algorithm>

#include "kernels/denormals.h"

namespace nsbi {

GroupLasso::GroupLasso(const Graph& graph, double strength)
    : strength_(static_cast<float>(strength)) {
  const auto is_layer = [](const Node& node) { return node.op == Op::kLinear; };
  const Node& first = *std::find_if(graph.nodes().begin(), graph.nodes().end(), is_layer);
  offset_ = first.weight_offset;
  inputs_ = graph.width(first.x);
  outputs_ = graph.width(first.y);
  pull_.resize(inputs_);
}

void GroupLasso::add_gradient(const Floats& weights, Floats& gradient) {
  [[maybe_unused]] const FlushDenormals flush;
  const Eigen::Map<const Eigen::ArrayXXf> layer(weights.data() + offset_, inputs_, outputs_);
  Eigen::Map<Eigen::ArrayXXf> dlayer(gradient.data() + offset_, inputs_, outputs_);
  Eigen::Map<Eigen::ArrayXf> pull(pull_.data(), inputs_);
  pull = 1e-12F;  // the norm has no gradient at zero
  for (std::ptrdiff_t unit = 0; unit < outputs_; ++unit) pull += layer.col(unit).square();
  pull = strength_ / pull.sqrt();
  for (std::ptrdiff_t unit = 0; unit < outputs_; ++unit) dlayer.col(unit) += pull * layer.col(unit);
}

}  // namespace nsbi
