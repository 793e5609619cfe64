#include "networks/classifier.h"

#include <cmath>
#include <string>

#include "networks/mlp.h"

namespace nsbi {
namespace {

Classifier finish(Builder& net, ValueId logit) {
  net.bernoulli(net.input("label", 1), logit);
  return {net.finish(), logit};
}

}  // namespace

Classifier relu_classifier(int features, const std::vector<int>& hidden, Random random) {
  Builder net(random);
  const auto glorot = [&](const std::string& name, ValueId x, int width, Activation activation) {
    const double gain = std::sqrt(6.0 * net.width(x) / (net.width(x) + width));
    return net.linear(name, x, {net.dense(x, width), activation, kNoValue, gain});
  };
  ValueId x = net.input("features", features);
  for (std::size_t k = 0; k < hidden.size(); ++k) {
    x = glorot("layer" + std::to_string(k + 1), x, hidden[k], Activation::kRelu);
  }
  return finish(net, glorot("logit", x, 1, Activation::kIdentity));
}

Classifier gated_classifier(int features, const std::vector<int>& hidden, Random random) {
  Builder net(random);
  const ValueId input = net.input("features", features);
  const ValueId x = net.linear("input", input, {net.dense(input, hidden.front())});
  return finish(net, head(net, "logit", gated_blocks(net, "hidden", x, hidden), 1));
}

}  // namespace nsbi
