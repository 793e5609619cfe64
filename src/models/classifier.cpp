#include "models/classifier.h"

#include <cmath>
#include <string>

namespace nsbi {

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
  const ValueId logit = glorot("logit", x, 1, Activation::kIdentity);
  net.bernoulli(net.input("label", 1), logit);
  return {net.finish(), logit};
}

}  // namespace nsbi
