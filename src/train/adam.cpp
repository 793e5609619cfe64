#include "train/adam.h"

#include <algorithm>
#include <cmath>

#include "kernels/denormals.h"

namespace nsbi {

Adam::Adam(const Graph& graph, Backend backend, double beta2)
    : backend_(backend),
      beta2_(beta2),
      mean_(Floats(graph.weight_buffer_size())),
      mean_square_(mean_.read()),
      penalised_(mean_.read()) {
  for (const Node& node : graph.nodes()) {
    if (node.op != Op::kLinear) continue;
    std::fill_n(penalised_.edit().data() + node.weight_offset, graph.matrix_size(node), 1.0F);
  }
}

double Adam::step(const WeightVector& gradient, const AdamRates& rates, WeightVector& weights,
                  WeightVector* average) {
  constexpr double kBeta1 = 0.9;
  ++steps_;
  const double correction =
      std::sqrt(1 - std::pow(beta2_, steps_)) / (1 - std::pow(kBeta1, steps_));

  const auto describe = [&](const auto& read, const auto& edit) {
    AdamStep<std::remove_pointer_t<decltype(edit(weights))>> step;
    step.weights = edit(weights);
    step.average = average != nullptr ? edit(*average) : nullptr;
    step.mean = edit(mean_);
    step.mean_square = edit(mean_square_);
    step.gradient = read(gradient);
    step.penalised = read(penalised_);
    step.gradient_scale = static_cast<float>(rates.gradient_scale);
    step.l2 = static_cast<float>(rates.l2);
    step.decay = static_cast<float>(rates.learning_rate * rates.weight_decay);
    step.rate = static_cast<float>(rates.learning_rate * correction);
    step.beta1 = static_cast<float>(kBeta1);
    step.beta2 = static_cast<float>(beta2_);
    step.epsilon = 1e-8F;
    step.average_rate = static_cast<float>(rates.average_rate);
    return step;
  };
  if (Device* device = backend_.device) {
    return device->adam(describe([&](const WeightVector& v) { return &v.read(*device); },
                                 [&](WeightVector& v) { return &v.edit(*device); }));
  }
  [[maybe_unused]] const FlushDenormals flush;
  return backend_.kernels.adam(weights.size(),
                               describe([](const WeightVector& v) { return v.read().data(); },
                                        [](WeightVector& v) { return v.edit().data(); }));
}

}  // namespace nsbi
