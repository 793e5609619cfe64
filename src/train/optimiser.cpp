#include "train/optimiser.h"

#include <algorithm>
#include <cmath>

namespace nsbi {
namespace {

constexpr double kBeta2 = 0.99;
constexpr double kWarmUpSteps = 100;
constexpr double kAverageSteps = 200;
constexpr double kWeightDecay = 10;
constexpr double kGroupLasso = 1;
constexpr double kPi = 3.14159265358979323846;

}  // namespace

Optimiser::Optimiser(const Network& start, const TrainSettings& settings, double rows,
                     double planned_steps, Backend backend)
    : settings_(settings),
      planned_steps_(planned_steps),
      weight_decay_(kWeightDecay / std::sqrt(rows)),
      backend_(backend),
      adam_(start.graph, backend, kBeta2),
      lasso_(start.graph, kGroupLasso / std::sqrt(rows), backend),
      weights_(start.weights),
      average_(start.weights) {}

void Optimiser::step(WeightVector& gradient, double cooling) {
  lasso_.add_gradient(weights_, gradient);
  const double norm = std::sqrt(gradient.sum_squares(backend_));
  if (!std::isfinite(norm)) return;  // one wild batch must not ruin the weights

  const double decline = 0.5 + 0.5 * std::cos(kPi * std::min(progress(), 1.0));
  ++steps_;
  AdamRates rates;
  rates.learning_rate =
      settings_.learning_rate * std::min(1.0, steps_ / kWarmUpSteps) * decline * cooling;
  rates.gradient_scale = std::min(1.0, settings_.clip_norm / norm);
  rates.weight_decay = weight_decay_;
  // The average spans the latest eighth of the steps, up to a limit.
  rates.average_rate = std::max(1 / kAverageSteps, 8 / (steps_ + 7));
  adam_.step(gradient, rates, weights_, &average_);
}

}  // namespace nsbi
