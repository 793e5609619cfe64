#include "networks/ratio.h"

#include "networks/mlp.h"

namespace nsbi {

Network ratio_network(const DensitySpec& spec, const DensityShape& shape,
                      std::optional<Random> random) {
  Builder net(random);
  const ValueId context = net.input("context", shape.context);
  const ValueId target = embed(net, net.input("target", shape.continuous), spec.embedding);
  std::vector<ValueId> pooled;
  // The target's layer comes first, because the group lasso acts on the first.
  const auto joint = [&](const std::string& name, int width, Activation activation) {
    ValueId term = net.linear(name + ".target", target, {net.dense(target, width)});
    if (pooled.empty()) pooled = summaries(net, spec.summaries, shape.elements);
    term = add_summaries(net, name, term, pooled);
    return net.linear(name + ".context", context, {net.dense(context, width), activation, term});
  };

  ValueId features = kNoValue;
  if (spec.family == Family::kQuadraticRatio) {
    int width = shape.context + net.width(target) + 1;
    for (const SummarySpec& summary : spec.summaries) width += summary.features;
    const ValueId left = joint("left", width, Activation::kIdentity);
    features = net.multiply(left, joint("right", width, Activation::kIdentity));
  } else if (spec.family == Family::kPlainRatio) {
    features =
        mlp(net, "hidden", joint("input", spec.hidden.front(), Activation::kSilu), spec.hidden);
  } else {
    features = gated_blocks(
        net, "hidden", joint("input", spec.hidden.front(), Activation::kIdentity), spec.hidden);
  }
  net.linear("ratio", features, {net.dense(features, 1)});
  return net.finish();
}

}  // namespace nsbi
