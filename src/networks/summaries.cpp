#include "networks/summaries.h"

namespace nsbi {
namespace {

// Larger first weights than usual. Narrow layers would otherwise shrink the summary until it had
// almost no effect on the loss, and so no gradient.
constexpr double kGain = 1.7;

ValueId layer(Builder& net, const std::string& name, ValueId x, int width,
              Activation activation = Activation::kIdentity, ValueId addend = kNoValue) {
  return net.linear("summary." + name, x, {net.dense(x, width), activation, addend, kGain});
}

// Serves sets too: with a kernel of one, each element is mapped by itself.
ValueId convolutions(Builder& net, const SummarySpec& spec, ValueId x) {
  // A set's layers are so thin that a smooth activation would take a fifth of their time.
  const Activation activation = spec.kernel == 1 ? Activation::kRelu : Activation::kSilu;
  int lead = 0;
  for (std::size_t k = 0; k < spec.hidden.size(); ++k) {
    const std::string name = "layer" + std::to_string(k + 1);
    const int spacing = 1 << k;
    ValueId earlier = kNoValue;
    for (int tap = 1; tap < spec.kernel; ++tap) {
      earlier = layer(net, name + ".lag" + std::to_string(tap), net.lag(x, tap * spacing),
                      spec.hidden[k], Activation::kIdentity, earlier);
      lead += spacing;
    }
    const ValueId y = layer(net, name, x, spec.hidden[k], activation, earlier);
    x = k > 0 && net.width(x) == net.width(y) ? net.add(x, y) : y;
  }
  // The means of products are the sufficient statistics of many models.
  const ValueId gate = layer(net, "gate", x, spec.features, Activation::kSilu);
  return net.pool(net.multiply(gate, layer(net, "value", x, spec.features)), lead);
}

ValueId gru(Builder& net, int width, ValueId x) {
  const ValueId state = net.elements("state", width);
  const auto gate = [&](const std::string& name) {
    return layer(net, name + ".state", state, width, Activation::kSigmoid,
                 layer(net, name, x, width));
  };
  const ValueId keep = gate("keep");
  // The units start with memories of different lengths.
  for (int j = 0; j < width; ++j)
    net.last_biases()[j] = 4.0F * static_cast<float>(j) / static_cast<float>(width) - 2;
  const ValueId reset = gate("reset");
  const ValueId recalled = net.multiply(reset, layer(net, "new.state", state, width));
  const ValueId fresh = layer(net, "new", x, width, Activation::kTanh, recalled);
  return net.scan(net.add(fresh, net.multiply(keep, net.subtract(state, fresh))), state);
}

}  // namespace

ValueId summary(Builder& net, const SummarySpec& spec, int columns) {
  const ValueId x = net.elements("elements", columns);
  return spec.kind == SummarySpec::kGru ? gru(net, spec.features, x) : convolutions(net, spec, x);
}

}  // namespace nsbi
