#include "train/race.h"

#include <algorithm>
#include <chrono>

#include "train/batch_loss.h"
#include "train/optimiser.h"

namespace nsbi {
namespace {

// The quickest of several, because a device warms up over its first ones.
auto step_time(const Network& network, const Table& table, const Split& split,
               const TrainSettings& settings, const Objective& objective, Runtime runtime) {
  using Clock = std::chrono::steady_clock;
  constexpr int kSteps = 8;
  const int size = std::min(settings.batch_size, static_cast<int>(split.training.size()));
  BatchLoss batch_loss(network.graph, table, kTrainingTileRows, runtime, objective);
  Optimiser optimiser(network, settings, size, kSteps, runtime);
  auto least = Clock::duration::max();
  for (int step = 0; step < kSteps; ++step) {
    const auto start = Clock::now();
    batch_loss.loss_and_gradient(optimiser.weights(), split.training.data(), size);
    optimiser.step(batch_loss.gradient(), 1);
    least = std::min(least, Clock::now() - start);
  }
  return least;
}

}  // namespace

bool is_device_faster(const Network& network, const Table& table, const Split& split,
                      const TrainSettings& settings, const Objective& objective, Runtime device,
                      Runtime native) {
  return step_time(network, table, split, settings, objective, device) <
         step_time(network, table, split, settings, objective, native);
}

}  // namespace nsbi
