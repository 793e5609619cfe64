#include "models/mlp.h"

namespace nsbi {

ValueId mlp(Builder& net, const std::string& name, ValueId x, const std::vector<int>& widths) {
  for (std::size_t k = 0; k < widths.size(); ++k) {
    const ValueId y = net.linear(name + ".layer" + std::to_string(k + 1), x,
                                 {net.dense(x, widths[k]), Activation::kSilu, kNoValue, tune("GAIN", 1)});
    x = k > 0 && widths[k] == widths[k - 1] ? net.add(x, y) : y;
  }
  return x;
}

ValueId head(Builder& net, const std::string& name, ValueId features, int width) {
  return net.linear(name, features,
                    {net.dense(features, width), Activation::kIdentity, kNoValue, kHeadGain});
}

}  // namespace nsbi
