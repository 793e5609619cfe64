#include "networks/mdn.h"

#include "networks/mlp.h"

namespace nsbi {

ValueId mdn(Builder& net, const DensitySpec& spec, ValueId target, ValueId features) {
  const int dim = net.width(target);
  const int block = mixture_parameters(dim);
  const ValueId parameters = head(net, "mixture", features, spec.components * block);

  // Components that start alike get the same gradient and are slow to part.
  constexpr double kMeanSpread = 0.3;
  float* component = net.last_biases();
  for (int k = 0; k < spec.components; ++k, component += block) {
    for (int j = 1; j <= dim; ++j) {
      component[j] = static_cast<float>(kMeanSpread * net.random().normal());
    }
  }
  return net.mixture(target, parameters, spec.components);
}

}  // namespace nsbi
