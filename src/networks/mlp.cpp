#include "networks/mlp.h"

namespace nsbi {

ValueId mlp(Builder& net, const std::string& name, ValueId x, const std::vector<int>& widths) {
  for (std::size_t k = 0; k < widths.size(); ++k) {
    const ValueId y = net.linear(name + ".layer" + std::to_string(k + 1), x,
                                 {net.dense(x, widths[k]), Activation::kSilu});
    x = k > 0 && widths[k] == widths[k - 1] ? net.add(x, y) : y;
  }
  return x;
}

ValueId embed(Builder& net, ValueId x, const std::vector<int>& widths) {
  if (widths.empty()) return x;
  const ValueId hidden = mlp(net, "embedding", x, {widths.begin(), widths.end() - 1});
  return net.linear("embedding.output", hidden, {net.dense(hidden, widths.back())});
}

ValueId gated_blocks(Builder& net, const std::string& name, ValueId x,
                     const std::vector<int>& widths) {
  for (std::size_t k = 0; k < widths.size(); ++k) {
    const std::string block = name + ".block" + std::to_string(k + 1);
    const ValueId gate =
        net.linear(block + ".gate", x, {net.dense(x, widths[k]), Activation::kSilu});
    const ValueId value = net.linear(block + ".value", x, {net.dense(x, widths[k])});
    const ValueId gated = net.multiply(gate, value);
    x = net.linear(block + ".output", gated,
                   {net.dense(gated, net.width(x)), Activation::kIdentity, x});
  }
  return x;
}

ValueId head(Builder& net, const std::string& name, ValueId features, int width) {
  return net.linear(name, features,
                    {net.dense(features, width), Activation::kIdentity, kNoValue, kHeadGain});
}

}  // namespace nsbi
