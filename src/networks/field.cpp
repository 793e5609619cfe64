#include "networks/field.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "networks/mlp.h"

namespace nsbi {

std::array<float, kClockFeatures> clock_features(double clock) {
  // cos(k pi clock), by Chebyshev's recurrence.
  std::array<float, kClockFeatures> features{};
  features[0] = static_cast<float>(std::cos(2 * kRightAngle * clock));
  for (int k = 1; k < kClockFeatures; ++k) {
    features[k] = 2 * features[0] * features[k - 1] - (k > 1 ? features[k - 2] : 1);
  }
  return features;
}

ValueId field(Builder& net, const DensitySpec& spec, ValueId state, ValueId features) {
  const ValueId clock = net.input("clock", kClockFeatures);
  const ValueId aim = net.input("aim", net.width(state));
  const int width = spec.hidden.front();
  const auto layer = [&](const std::string& name, ValueId x, ValueId addend = kNoValue,
                         Activation activation = Activation::kIdentity) {
    return net.linear("field." + name, x, {net.dense(x, width), activation, addend});
  };

  // Every block sees the context and the clock afresh, and multiplies the state by them. The gates
  // are bounded, because a velocity that outgrew the state would reach infinity in finite time.
  ValueId hidden = layer("input", state, layer("context", features));
  for (int k = 1; k <= spec.transforms; ++k) {
    const std::string block = "block" + std::to_string(k);
    const ValueId setting = layer(block + ".clock", clock, layer(block + ".context", features));
    const ValueId gate = layer(block + ".gate", hidden, setting, Activation::kTanh);
    const ValueId value = layer(block + ".value", hidden, layer(block + ".state", state));
    hidden = layer(block + ".output", net.multiply(gate, value), hidden);
  }
  const Layer last{net.dense(hidden, net.width(state)), Activation::kIdentity, aim, kHeadGain};
  return net.normal(net.linear("field.velocity", hidden, last));
}

std::optional<FieldValues> field_of(const Graph& graph) {
  const std::vector<Node>& nodes = graph.nodes();
  const auto is_clock = [](const Node& node) {
    return node.op == Op::kInput && node.name == "clock";
  };
  if (std::none_of(nodes.begin(), nodes.end(), is_clock)) return std::nullopt;

  const std::vector<ValueId>& inputs = graph.inputs();
  const bool has_mass = nodes.back().op == Op::kAdd;
  require(inputs.size() >= 4 && has_mass == (inputs.size() > 4), "a field lacks inputs");
  const Node& objective = nodes[nodes.size() - (has_mass ? 2 : 1)];
  const FieldValues values{inputs.end()[-3], inputs.end()[-2], inputs.back(), objective.x,
                           has_mass ? nodes.back().x : kNoValue};
  const int dim = graph.width(values.state);
  require(objective.op == Op::kNormal && graph.width(values.clock) == kClockFeatures &&
              graph.width(values.aim) == dim && graph.width(values.velocity) == dim,
          "a field's values differ in size");
  return values;
}

}  // namespace nsbi
