#include "estimator/fit.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "networks/families.h"
#include "train/race.h"

namespace nsbi {
namespace {

enum Stream : std::uint8_t { kWeightStream, kEmulatedStream, kRealStream, kTermStream };

// Emulated cases are too many to overfit, so an epoch that does not improve is more often chance,
// and training waits longer before it stops.
TrainSettings on_emulated(TrainSettings training) {
  training.patience = 2 * std::min(training.patience, std::numeric_limits<int>::max() / 2);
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

// Trains one network through its stages.
History train_member(Network& network, const EncodedCases& data, const Split& split,
                     const TrainSettings& training, const Objective& objective, Random random,
                     Runtime runtime, Hooks hooks) {
  // Subtracted from a loss, this puts it in the user's units.
  const auto shift = [&](const std::vector<int>& rows) {
    return objective.has_units() ? data.mean_log_jacobian(rows) : 0;
  };
  const double validation_shift = shift(split.validation);
  hooks.on_epoch = [&, report = hooks.on_epoch](int epoch, double loss) {
    report(epoch, loss - validation_shift);
  };
  History history;
  const auto stage = [&](const Split& rows, const TrainSettings& settings, Stream stream) {
    const std::size_t before = history.training_loss.size();
    train(network, data.table(), rows, static_cast<int>(split.training.size()), settings,
          random.fork(stream), runtime, history, objective, hooks);
    const double training_shift = shift(rows.training);
    for (std::size_t k = before; k < history.training_loss.size(); ++k) {
      history.training_loss[k] -= training_shift;
    }
  };

  Split pooled = split;
  const auto real_rows = static_cast<int>(split.training.size() + split.validation.size());
  for (int row = real_rows; row < data.log_jacobian().size(); ++row) pooled.training.push_back(row);
  if (pooled.training.size() > split.training.size()) {
    stage(pooled, on_emulated(training), kEmulatedStream);
    stage(split, after_emulated(training), kRealStream);
  } else {
    stage(split, training, kRealStream);
  }
  for (double& loss : history.validation_loss) loss -= validation_shift;
  history.best_validation_loss -= validation_shift;
  history.kept_loss -= validation_shift;
  return history;
}

Encoder encoder_for(const Domain& domain, const Cases& real, const Split& split,
                    const FitSettings& settings, Team& team) {
  if (settings.start) {
    require(settings.start->members.size() == settings.members.size(),
            "the start has other members");
    return settings.start->encoder;
  }
  const Recipe& recipe = settings.members.at(0);
  const Scaling scaling = settings.standardize ? Scaling::kCurved : Scaling::kNone;
  if (is_ratio(recipe.model.family)) {
    return fit_plain_encoder(real.targets, real.context, scaling, team);
  }
  Encoder encoder = fit_encoder(domain, real.targets, real.context, split, scaling, team);
  if (const SummarySpec::Kind kind = recipe.model.summary.kind; kind != SummarySpec::kNone) {
    encoder.elements =
        choose_element_format(real.sequences, kind != SummarySpec::kDeepSet, settings.standardize);
  }
  return encoder;
}

}  // namespace

Fit fit_neural(const Domain& domain, const Cases& real, const Split& split, const Cases& emulated,
               const FitSettings& settings, Random random, Runtime runtime,
               const EpochCallback& on_epoch) {
  Team& team = runtime.team;
  const std::vector<Recipe>& recipes = settings.members;
  require(!recipes.empty() && settings.restarts > 0 && !split.training.empty() &&
              static_cast<Index>(split.training.size() + split.validation.size()) ==
                  real.targets.rows() &&
              real.context.rows() == real.targets.rows(),
          "there is no network to train, or the cases do not match their split");
  Fit fit{{encoder_for(domain, real, split, settings, team), {}}, {}, {}};
  const Index more = emulated.targets.rows();
  EncodedCases data(fit.estimator.encoder, real, team, more);
  data.fill(emulated, row_numbers(more, real.targets.rows()), team);

  const auto runs = static_cast<Index>(recipes.size()) * settings.restarts;
  std::vector<Network> networks(runs);
  team.run(runs, [&](Index number, int /*worker*/) {
    const Index member = number / settings.restarts;
    networks[number] = settings.start ? settings.start->members[member].network
                                      : new_network(recipes[member].model, fit.estimator.shape(),
                                                    random.fork(number).fork(kWeightStream));
  });
  Team one(1, [&] { team.check_interrupt(); });
  const Runtime rival{{runtime.kernels, settings.rival}, one};
  const bool rival_wins = settings.rival != nullptr &&
                          is_device_faster(networks[0], data.table(), split, recipes[0].training,
                                           *recipes[0].objective, rival, runtime);
  fit.used_device = rival_wins || runtime.device != nullptr;

  std::vector<History> histories(runs);
  std::atomic<int> epochs{0};
  const auto run = [&](Index number, int worker, Runtime own) {
    const Index member = number / settings.restarts;
    const Random streams = random.fork(number);
    TrainSettings training = recipes[member].training;
    training.is_continued = settings.start.has_value();
    Network& network = networks[number];

    Hooks hooks{[&](int /*epoch*/, double loss) {
      const int done = ++epochs;
      if (worker == 0 && on_epoch) on_epoch(done, loss);
    }};
    if (settings.fresh)
      hooks.refresh = [&] { data.fill(settings.fresh->next(), split.training, team); };
    std::optional<Consistency> term;
    if (settings.consistency) {
      const double batches =
          std::ceil(static_cast<double>(split.training.size()) / training.batch_size);
      hooks.term =
          &term.emplace(Estimator{fit.estimator.encoder, {{network}}}, *settings.consistency,
                        training, batches * training.max_epochs, streams.fork(kTermStream), own);
    }
    histories[number] = train_member(network, data, split, training, *recipes[member].objective,
                                     streams, own, hooks);
    if (term && term->companion() && !fit.companion) fit.companion = term->companion()->estimator();
  };

  // Threads gain more from a network each than from sharing batches. So they share batches only
  // when a single network is left over.
  const bool is_in_turn = settings.fresh || settings.consistency || fit.used_device;
  const Index side_by_side = is_in_turn ? 0 : runs - (runs % team.size() == 1 ? 1 : 0);
  team.run(side_by_side, [&](Index number, int worker) {
    Team alone(1, [&] { team.check_interrupt(); });
    run(number, worker, {runtime, alone});
  });
  for (Index number = side_by_side; number < runs; ++number)
    run(number, 0, rival_wins ? rival : runtime);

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
  const Split all{row_numbers(targets.rows()), {}};
  return {fit_encoder(domain, targets, context, all, Scaling::kLinear, team), {}};
}

}  // namespace nsbi
