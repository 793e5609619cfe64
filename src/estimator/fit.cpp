#include "estimator/fit.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>

#include "core/require.h"
#include "estimator/stages.h"
#include "networks/families.h"
#include "train/race.h"

namespace nsbi {
namespace {

enum Stream : std::uint8_t { kWeightStream, kStageStream, kTermStream, kRetryStream };

Encoder encoder_for(const Domain& domain, const Cases& real, const Split& split,
                    const FitSettings& settings, Team& team) {
  if (settings.start) {
    require(settings.start->members.size() == settings.members.size(),
            "the start has other members");
    return settings.start->encoder;
  }
  const Recipe& recipe = settings.members.at(0);
  const Scaling scaling = settings.standardize ? Scaling::kCurved : Scaling::kNone;
  Encoder encoder = is_ratio(recipe.model.family)
                        ? fit_plain_encoder(real.targets, real.context, scaling, team)
                        : fit_encoder(domain, real.targets, real.context, split, scaling, team);
  const Index count = real.targets.rows();
  require(real.sequences.size() == recipe.model.summaries.size() * count,
          "the embeddings do not match the sequences");
  auto first = real.sequences.begin();
  for (const SummarySpec& spec : recipe.model.summaries) {
    encoder.elements.push_back(
        choose_element_format({first, first + count}, blank_format(spec), settings.standardize));
    first += count;
  }
  return encoder;
}

// A job under way. A run is one restart of one member, and any thread may do one.
class Fitting {
 public:
  Fitting(const Job& job, Random random)
      : job_(job),
        random_(random),
        networks_(job.settings.members.size() * job.settings.restarts),
        histories_(networks_.size()),
        runs_left_(runs()) {
    require(runs() > 0 && !job.split.training.empty() &&
                static_cast<Index>(job.split.training.size() + job.split.validation.size()) <=
                    job.real.targets.rows() &&
                job.real.context.rows() == job.real.targets.rows(),
            "there is no network to train, or the cases do not match their split");
  }

  Index runs() const { return static_cast<Index>(networks_.size()); }
  bool needs_calling_thread() const { return job_.settings.fresh || job_.settings.consistency; }

  // The cases are encoded for the first run and freed after the last, so that many jobs take no
  // more memory than those under way.
  EncodedCases& data(Team& team) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!data_) {
      fit_.estimator.encoder = encoder_for(job_.domain, job_.real, job_.split, job_.settings, team);
      const Index more = job_.emulated.targets.rows();
      auto data = std::make_unique<EncodedCases>(fit_.estimator.encoder, job_.real, team, more);
      data->fill(job_.emulated, row_numbers(more, job_.real.targets.rows()), team);
      data_ = std::move(data);
    }
    return *data_;
  }

  bool is_faster_on(Runtime rival, Runtime runtime) {
    const Table& table = data(runtime.team).table();
    const Recipe& recipe = job_.settings.members.front();
    return is_device_faster(first_network(0, random_), table, job_.split, recipe.training,
                            *recipe.objective, rival, runtime);
  }

  void run(Index number, Runtime runtime, const EpochCallback& on_epoch) {
    const Index member = number / job_.settings.restarts;
    TrainSettings training = job_.settings.members[member].training;
    training.is_continued = job_.settings.start.has_value();
    const Random streams = random_.fork(number);
    Trained trained = train_new(networks_[number], member, training, streams, runtime, on_epoch);
    if (trained.has_faltered && job_.settings.retries) {
      Network network;
      Trained again = train_new(network, member, more_cautious(training),
                                streams.fork(kRetryStream), runtime, on_epoch);
      if (again.history.kept_loss < trained.history.kept_loss) {
        networks_[number] = std::move(network);
        trained = std::move(again);
      }
    }
    histories_[number] = std::move(trained.history);
    if (--runs_left_ == 0) data_.reset();
  }

  // Keeps each member's best restart.
  Fit finish(bool used_device) {
    const FitSettings& settings = job_.settings;
    const auto loss = [&](const History& history) {
      return settings.consistency ? history.best_validation_loss : history.kept_loss;
    };
    for (auto first = histories_.begin(); first != histories_.end(); first += settings.restarts) {
      const auto best = std::min_element(first, first + settings.restarts,
                                         [&](auto& a, auto& b) { return loss(a) < loss(b); });
      fit_.estimator.members.push_back({std::move(networks_[best - histories_.begin()]),
                                        1 / static_cast<double>(settings.members.size())});
      fit_.histories.push_back(*best);
    }
    fit_.used_device = used_device;
    return std::move(fit_);
  }

 private:
  Network first_network(Index member, Random streams) const {
    const FitSettings& settings = job_.settings;
    return settings.start ? settings.start->members[member].network
                          : new_network(settings.members[member].model, fit_.estimator.shape(),
                                        streams.fork(kWeightStream));
  }

  Trained train_new(Network& network, Index member, const TrainSettings& training, Random streams,
                    Runtime runtime, const EpochCallback& on_epoch) {
    const FitSettings& settings = job_.settings;
    const std::vector<int>& rows = job_.split.training;
    EncodedCases& cases = data(runtime.team);
    network = first_network(member, streams);

    Hooks hooks{on_epoch};
    if (settings.fresh) {
      hooks.refresh = [&] { cases.fill(settings.fresh->next(), rows, runtime.team); };
    }
    std::optional<Consistency> term;
    if (settings.consistency) {
      const double batches = std::ceil(static_cast<double>(rows.size()) / training.batch_size);
      hooks.term = &term.emplace(Estimator{fit_.estimator.encoder, {{network}}},
                                 *settings.consistency, training, batches * training.max_epochs,
                                 streams.fork(kTermStream), runtime);
    }
    Trained trained = train_in_stages(network, cases, job_.real.targets.rows(), job_.split,
                                      training, *settings.members[member].objective,
                                      streams.fork(kStageStream), runtime, hooks);
    if (term && term->companion() && !fit_.companion) {
      fit_.companion = term->companion()->estimator();
    }
    return trained;
  }

  const Job& job_;
  Random random_;
  Fit fit_;
  std::vector<Network> networks_;
  std::vector<History> histories_;
  std::atomic<Index> runs_left_;
  std::mutex mutex_;
  std::unique_ptr<EncodedCases> data_;
};

}  // namespace

ElementFormat blank_format(const SummarySpec& spec) {
  ElementFormat format;
  format.is_ordered = spec.kind == SummarySpec::kCnn || spec.kind == SummarySpec::kGru;
  format.is_image = spec.kind == SummarySpec::kImage;
  format.time = spec.time;
  return format;
}

std::vector<Fit> fit_neural(const std::vector<Job>& jobs, Random random, Runtime runtime,
                            const EpochCallback& on_epoch, Device* rival) {
  require(!jobs.empty(), "there is no estimator to fit");
  Team& team = runtime.team;
  std::deque<Fitting> fittings;
  std::vector<std::pair<Fitting*, Index>> runs;
  bool is_in_turn = false;
  for (const Job& job : jobs) {
    Fitting& fitting = fittings.emplace_back(job, random.fork(fittings.size()));
    for (Index number = 0; number < fitting.runs(); ++number) runs.emplace_back(&fitting, number);
    is_in_turn = is_in_turn || fitting.needs_calling_thread();
  }
  fittings.front().data(team);

  Team one(1, [&] { team.check_interrupt(); });
  const Runtime on_rival{{runtime.kernels, rival}, one};
  const bool rival_wins = rival != nullptr && fittings.front().is_faster_on(on_rival, runtime);
  const bool uses_device = rival_wins || runtime.device != nullptr;

  std::atomic<int> epochs{0};
  const auto run = [&](Index k, int worker, Runtime own) {
    runs[k].first->run(runs[k].second, own, [&](int /*epoch*/, double loss) {
      const int done = ++epochs;
      if (worker == 0 && on_epoch) on_epoch(done, loss);
    });
  };
  // Threads gain more from a network each than from sharing batches. So they share batches only
  // when a single network is left over.
  const auto count = static_cast<Index>(runs.size());
  const Index side_by_side =
      is_in_turn || uses_device ? 0 : count - (count % team.size() == 1 ? 1 : 0);
  team.run(side_by_side, [&](Index k, int worker) {
    Team alone(1, [&] { team.check_interrupt(); });
    run(k, worker, {runtime, alone});
  });
  for (Index k = side_by_side; k < count; ++k) run(k, 0, rival_wins ? on_rival : runtime);

  std::vector<Fit> fits;
  fits.reserve(jobs.size());
  for (Fitting& fitting : fittings) fits.push_back(fitting.finish(uses_device));
  return fits;
}

Estimator fit_linear_gaussian(const Domain& domain, const MatrixView& targets,
                              const MatrixView& context, Team& team) {
  const Split all{row_numbers(targets.rows()), {}};
  return {fit_encoder(domain, targets, context, all, Scaling::kLinear, team), {}};
}

}  // namespace nsbi
