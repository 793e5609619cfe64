#include "train/adam.h"

#include <algorithm>
#include <cmath>

#include "kernels/denormals.h"

namespace nsbi {

Adam::Adam(const Graph& graph, const Kernels& kernels, double beta2)
    : kernels_(kernels),
      beta2_(beta2),
      mean_(graph.weight_buffer_size()),
      mean_square_(mean_.size()),
      penalised_(mean_.size()) {
  for (const Node& node : graph.nodes()) {
    if (node.op != Op::kLinear) continue;
    std::fill_n(penalised_.data() + node.weight_offset, graph.matrix_size(node), 1.0F);
  }
}

double Adam::step(const Floats& gradient, const AdamRates& rates, Floats& weights,
                  Floats* average) {
  constexpr double kBeta1 = 0.9;
  ++steps_;
  const double correction =
      std::sqrt(1 - std::pow(beta2_, steps_)) / (1 - std::pow(kBeta1, steps_));

  AdamStep step;
  step.size = weights.size();
  step.weights = weights.data();
  step.average = average != nullptr ? average->data() : nullptr;
  step.mean = mean_.data();
  step.mean_square = mean_square_.data();
  step.gradient = gradient.data();
  step.penalised = penalised_.data();
  step.gradient_scale = static_cast<float>(rates.gradient_scale);
  step.l2 = static_cast<float>(rates.l2);
  step.decay = static_cast<float>(rates.learning_rate * rates.weight_decay);
  step.rate = static_cast<float>(rates.learning_rate * correction);
  step.beta1 = static_cast<float>(kBeta1);
  step.beta2 = static_cast<float>(beta2_);
  step.epsilon = 1e-8F;
  step.average_rate = static_cast<float>(rates.average_rate);

  [[maybe_unused]] const FlushDenormals flush;
  return kernels_.adam(step);
}

}  // namespace nsbi
