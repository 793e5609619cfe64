#include "train/group_lasso.h"

#include <Eigen/Core>
#include <algorithm>

#include "kernels/denormals.h"

namespace nsbi {

GroupLasso::GroupLasso(const Graph& graph, double strength, Backend backend)
    : layer_(*std::find_if(graph.nodes().begin(), graph.nodes().end(),
                           [](const Node& node) { return node.op == Op::kLinear; })),
      backend_(backend),
      strength_(static_cast<float>(strength)),
      pull_(layer_.x_width) {}

void GroupLasso::add_gradient(const WeightVector& weights, WeightVector& gradient) {
  constexpr float kFloor = 1e-12F;  // under the root, because a norm has no gradient at zero
  if (Device* device = backend_.device) {
    device->add_group_lasso(layer_, strength_, kFloor, weights.read(*device),
                            gradient.edit(*device));
    return;
  }
  [[maybe_unused]] const FlushDenormals flush;
  const int inputs = layer_.x_width;
  const int units = layer_.y_width;
  const auto layer =
      Eigen::ArrayXXf::Map(weights.read().data() + layer_.weight_offset, inputs, units);
  auto dlayer = Eigen::ArrayXXf::Map(gradient.edit().data() + layer_.weight_offset, inputs, units);
  auto pull = Eigen::ArrayXf::Map(pull_.data(), inputs);
  pull = kFloor;
  for (int unit = 0; unit < units; ++unit) pull += layer.col(unit).square();
  pull = strength_ / pull.sqrt();
  for (int unit = 0; unit < units; ++unit) dlayer.col(unit) += pull * layer.col(unit);
}

}  // namespace nsbi
