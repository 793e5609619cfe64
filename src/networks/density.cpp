#include "networks/density.h"

#include <string>

#include "networks/families.h"
#include "networks/mlp.h"

namespace nsbi {
namespace {

constexpr int kCountComponents = 5;
constexpr int kOrderedComponents = 10;  // a posterior has more modes than a likelihood

// Features of both the earlier features and the first `columns` of a discrete target's input.
ValueId condition_on(Builder& net, const std::string& name, ValueId features, ValueId input,
                     int columns) {
  const int width = net.width(features);
  Layer outcome{std::vector<int>(width, columns), Activation::kSilu};
  outcome.addend = net.linear(name + ".features", features, {net.dense(features, width)});
  const ValueId mixed = net.linear(name + ".outcome", input, outcome);
  return net.add(features, mlp(net, name, mixed, {width}));
}

// A discretised mixture of logistics (Salimans et al., 2017), which starts spread over the data.
ValueId count_mass(Builder& net, const std::string& name, ValueId bin, ValueId features,
                   int components) {
  const ValueId parameters = head(net, name + ".mixture", features, components * kBinnedParameters);
  float* component = net.last_biases();
  for (int k = 0; k < components; ++k, component += kBinnedParameters) {
    component[1] = 2 * static_cast<float>(k) / static_cast<float>(components - 1) - 1;
    component[2] = 1;
  }
  return net.binned(bin, parameters, components);
}

}  // namespace

Network conditional_density(const DensitySpec& spec, const DensityShape& shape,
                            std::optional<Random> random) {
  Builder net(random);
  const ValueId context = embed(net, net.input("context", shape.context), spec.embedding);
  // All that follows shares these features, which a draw computes once for its observation.
  ValueId features = net.linear("trunk.input", context, {net.dense(context, spec.hidden.front())});
  features = add_summaries(net, "trunk", features, summaries(net, spec.summaries, shape.elements));
  features = gated_blocks(net, "trunk", features, spec.hidden);

  ValueId log_mass = kNoValue;
  const std::size_t discrete = shape.levels.size() + shape.counts + shape.ordered;
  for (std::size_t k = 0; k < discrete; ++k) {
    const std::string name = "discrete" + std::to_string(k + 1);
    const bool is_count = k >= shape.levels.size();
    const ValueId input = net.input(name, is_count ? kBinColumns : shape.levels[k]);
    const ValueId earlier = features;
    if (k + 1 < discrete || shape.continuous > 0) {
      features = condition_on(net, name, earlier, input, is_count ? 1 : net.width(input));
    }
    const int components = k + shape.ordered < discrete ? kCountComponents : kOrderedComponents;
    const ValueId mass =
        is_count ? count_mass(net, name, input, earlier, components)
                 : net.categorical(input, head(net, name + ".logits", earlier, net.width(input)));
    log_mass = net.add(log_mass, mass);
  }

  if (shape.continuous > 0) {
    const ValueId target = net.input("target", shape.continuous);
    net.add(log_mass, density_of(spec.family)(net, spec, target, features));
  }
  return net.finish();
}

}  // namespace nsbi
