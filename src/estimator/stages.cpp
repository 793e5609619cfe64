#include "estimator/stages.h"

#include <algorithm>

namespace nsbi {
namespace {

enum Stream : std::uint8_t { kEmulatedStream, kRealStream };

constexpr double kSpike = 0.3;       // a rise of the training loss that chance does not explain
constexpr double kLeastFall = 0.02;  // a smaller fall of it is no progress

int doubled(int count) { return 2 * std::min(count, std::numeric_limits<int>::max() / 2); }

// Emulated cases are too many to overfit, so an epoch that does not improve is more often chance,
// and training waits longer before it stops.
TrainSettings on_emulated(TrainSettings training) {
  training.patience = doubled(training.patience);
  return training;
}

// The real cases then correct the emulator. The schedule is short enough to reach its low rates,
// and stops early if they are only being memorised.
TrainSettings after_emulated(TrainSettings training) {
  training.is_continued = false;
  training.learning_rate /= 8;
  training.max_epochs = std::max(training.max_epochs / 4, 1);
  training.patience = std::max(training.patience / 2, 1);
  return training;
}

// A run that overfits stops with its training loss lower than at its best epoch. One that stops in
// the first half of its schedule without that was held back by its learning rate.
bool has_faltered(const History& history, const TrainSettings& settings) {
  const std::vector<double>& losses = history.training_loss;
  const auto epochs = static_cast<int>(losses.size());
  if (epochs == settings.max_epochs) return false;
  const auto best = losses.begin() + std::max(epochs - 1 - settings.patience, 0);
  const bool has_spiked = !(*std::max_element(best, losses.end()) < *best + kSpike);
  return has_spiked || (epochs < settings.max_epochs / 2 && losses.back() > *best - kLeastFall);
}

}  // namespace

TrainSettings more_cautious(TrainSettings training) {
  training.learning_rate /= 3;
  training.patience = doubled(training.patience);
  return training;
}

Trained train_in_stages(Network& network, const EncodedCases& data, Index real_rows,
                        const Split& split, const TrainSettings& training,
                        const Objective& objective, Random random, Runtime runtime, Hooks hooks) {
  // Subtracted from a loss, this puts it in the user's units.
  const auto shift = [&](const std::vector<int>& rows) {
    return objective.has_units() ? data.mean_log_jacobian(rows) : 0;
  };
  const double validation_shift = shift(split.validation);
  hooks.on_epoch = [&, report = hooks.on_epoch](int epoch, double loss) {
    report(epoch, loss - validation_shift);
  };
  Trained trained;
  History& history = trained.history;
  const auto stage = [&](const Split& rows, const TrainSettings& settings, Stream stream) {
    const std::size_t before = history.training_loss.size();
    train(network, data.table(), rows, static_cast<int>(split.training.size()), settings,
          random.fork(stream), runtime, history, objective, hooks);
    if (before == 0) trained.has_faltered = has_faltered(history, settings);
    const double training_shift = shift(rows.training);
    for (std::size_t k = before; k < history.training_loss.size(); ++k) {
      history.training_loss[k] -= training_shift;
    }
  };

  Split pooled = split;
  for (auto row = static_cast<int>(real_rows); row < data.log_jacobian().size(); ++row) {
    pooled.training.push_back(row);
  }
  if (pooled.training.size() > split.training.size()) {
    stage(pooled, on_emulated(training), kEmulatedStream);
    stage(split, after_emulated(training), kRealStream);
  } else {
    stage(split, training, kRealStream);
  }
  for (double& loss : history.validation_loss) loss -= validation_shift;
  history.best_validation_loss -= validation_shift;
  history.kept_loss -= validation_shift;
  return trained;
}

}  // namespace nsbi
