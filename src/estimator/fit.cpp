#include "estimator/fit.h"

#include <algorithm>
#include <numeric>

#include "core/require.h"
#include "models/ratio.h"

namespace nsbi {
namespace {

enum Stream : std::uint8_t { kWeightStream, kEmulatedStream, kRealStream };

// Emulated cases are too many to overfit, so a stall among them is more often noise.
TrainSettings on_emulated(TrainSettings training) {
  training.patience = 2 * std::min(training.patience, std::numeric_limits<int>::max() / 2);
  return training;
}

// The real cases then correct the emulator. The schedule is short enough to reach its low rates,
// and stops early if they are only being memorised.
TrainSettings after_emulated(TrainSettings training) {
  training.learning_rate /= 8;
  training.max_epochs = std::max(training.max_epochs / 4, 1);
  training.patience = std::max(training.patience / 2, 1);
  return training;
}

// Trains one network through its stages.
History train_member(Network& network, const EncodedCases& data, const Split& split,
                     const TrainSettings& training, Random random, Runtime runtime,
                     const EpochCallback& on_epoch) {
  // Only a likelihood changes with the units.
  const auto shift = [&](const std::vector<int>& rows) {
    return training.loss.kind == Loss::kLikelihood ? data.mean_log_jacobian(rows) : 0;
  };
  const double validation_shift = shift(split.validation);
  History history;
  const auto stage = [&](const Split& rows, const TrainSettings& settings, Stream stream) {
    const std::size_t before = history.training_loss.size();
    train(network, data.table, rows, static_cast<int>(split.training.size()), settings,
          random.fork(stream), runtime, history,
          [&](int epoch, double loss) { on_epoch(epoch, loss - validation_shift); });
    const double training_shift = shift(rows.training);
    for (std::size_t k = before; k < history.training_loss.size(); ++k) {
      history.training_loss[k] -= training_shift;
    }
  };

  Split pooled = split;
  const auto real_rows = static_cast<int>(split.training.size() + split.validation.size());
  for (int row = real_rows; row < data.log_jacobian.size(); ++row) pooled.training.push_back(row);
  if (pooled.training.size() > split.training.size()) {
    stage(pooled, on_emulated(training), kEmulatedStream);
    stage(split, after_emulated(training), kRealStream);
  } else {
    stage(split, training, kRealStream);
  }
  for (double& loss : history.validation_loss) loss -= validation_shift;
  history.best_validation_loss -= validation_shift;
  return history;
}

}  // namespace

Fit fit_neural(const Domain& domain, const Cases& real, const Split& split, const Cases& emulated,
               const FitSettings& settings, Random random, Runtime runtime,
               const EpochCallback& on_epoch) {
  Fit fit;
  Team& team = runtime.team;
  const std::vector<Recipe>& recipes = settings.members;
  const bool is_ratio = recipes.at(0).training.loss.is_of_ratio();
  const Scaling scaling = settings.standardize ? Scaling::kCurved : Scaling::kNone;
  if (settings.start) {
    require(settings.start->members.size() == recipes.size(), "the start has other members");
    fit.estimator.encoder = settings.start->encoder;
  } else if (is_ratio) {
    fit.estimator.encoder = fit_plain_encoder(real.targets, real.context, scaling, team);
  } else {
    fit.estimator.encoder = fit_encoder(domain, real.targets, real.context, split, scaling, team);
  }
  const EncodedCases data(fit.estimator.encoder, real, emulated, team);

  const auto runs = static_cast<Index>(recipes.size()) * settings.restarts;
  std::vector<Network> networks(runs);
  std::vector<History> histories(runs);
  std::atomic<int> epochs{0};
  const auto run = [&](Index number, int worker, Team& helpers) {
    const Index member = number / settings.restarts;
    const Random streams = random.fork(number);
    networks[number] = settings.start ? settings.start->members[member].network
                                      : (is_ratio ? ratio_network : conditional_density)(
                                            recipes[member].model, fit.estimator.shape(),
                                            streams.fork(kWeightStream));
    histories[number] = train_member(networks[number], data, split, recipes[member].training,
                                     streams, {runtime.kernels, helpers}, [&](int, double loss) {
                                       const int done = ++epochs;
                                       if (worker == 0 && on_epoch) on_epoch(done, loss);
                                     });
  };
  // Whole networks are the better share of work, so only one left over splits its batches.
  const Index side_by_side = runs % team.size() == 1 ? runs - 1 : runs;
  team.run(side_by_side, [&](Index number, int worker) {
    Team alone(1, [&] { team.check_interrupt(); });
    run(number, worker, alone);
  });
  if (side_by_side < runs) run(side_by_side, 0, team);

  for (auto first = histories.begin(); first != histories.end(); first += settings.restarts) {
    const auto best = std::min_element(first, first + settings.restarts, [](auto& a, auto& b) {
      return a.best_validation_loss < b.best_validation_loss;
    });
    fit.estimator.members.push_back(
        {std::move(networks[best - histories.begin()]), 1 / static_cast<double>(recipes.size())});
    fit.histories.push_back(*best);
  }
  return fit;
}

Estimator fit_linear_gaussian(const Domain& domain, const MatrixView& targets,
                              const MatrixView& context, Team& team) {
  Split all{std::vector<int>(targets.rows()), {}};
  std::iota(all.training.begin(), all.training.end(), 0);
  return {fit_encoder(domain, targets, context, all, Scaling::kLinear, team), {}};
}

}  // namespace nsbi
