#include "models/density.h"

#include <string>

#include "models/flows.h"
#include "models/mdn.h"
#include "models/mlp.h"

namespace nsbi {
namespace {

ValueId embed(Builder& net, ValueId context, const std::vector<int>& widths) {
  if (widths.empty()) return context;
  const ValueId hidden = mlp(net, "embedding", context, {widths.begin(), widths.end() - 1});
  return net.linear("embedding.output", hidden, {net.dense(hidden, widths.back())});
}

// Features of both the earlier features and a discrete target's outcome.
ValueId condition_on(Builder& net, const std::string& name, ValueId features, ValueId one_hot) {
  const int width = net.width(features);
  Layer outcome{net.dense(one_hot, width), Activation::kSilu};
  outcome.addend = net.linear(name + ".features", features, {net.dense(features, width)});
  const ValueId mixed = net.linear(name + ".outcome", one_hot, outcome);
  return net.add(features, mlp(net, name, mixed, {width}));
}

}  // namespace

Network conditional_density(const DensitySpec& spec, const DensityShape& shape, Random random) {
  Builder net(random);
  const ValueId context = embed(net, net.input("context", shape.context), spec.embedding);
  // All that follows shares these features, which a draw computes once for its observation.
  ValueId features = gated_network(net, "trunk", context, spec.hidden);

  ValueId log_mass = kNoValue;
  for (std::size_t k = 0; k < shape.levels.size(); ++k) {
    const std::string name = "discrete" + std::to_string(k + 1);
    const ValueId one_hot = net.input(name, shape.levels[k]);
    const ValueId logits = head(net, name + ".logits", features, shape.levels[k]);
    const bool is_last_target = k + 1 == shape.levels.size() && shape.continuous == 0;
    if (!is_last_target) features = condition_on(net, name, features, one_hot);
    log_mass = net.add(log_mass, net.categorical(one_hot, logits));
  }

  if (shape.continuous > 0) {
    const ValueId target = net.input("target", shape.continuous);
    const auto family = spec.family == Family::kMdn ? mdn : flow;
    net.add(log_mass, family(net, spec, target, features));
  }
  return net.finish();
}

}  // namespace nsbi
