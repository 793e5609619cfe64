#include "estimator/consistency.h"

#include "estimator/query.h"

namespace nsbi {
namespace {

enum Stream : std::uint8_t { kOrderStream, kCompanionStream, kValidationStream, kStepStream };

constexpr std::size_t kSetsInStep = 8;
constexpr std::size_t kSetsInValidation = 64;
constexpr double kRamp = 0.2;  // the share of the steps over which the term's weight rises from 0
// Of the noise behind a step's draws. A flow can hide a thin, long tail just beyond its ordinary
// draws, where nothing would correct it. The variance is zero at the exact posterior for any draws.
constexpr double kSpread = 1.3;

Sequences take(const Sequences& all, const std::vector<int>& chosen) {
  Sequences taken;
  for (std::size_t k = 0; k < chosen.size() && !all.empty(); ++k)
    taken.push_back(all.at(chosen[k]));
  return taken;
}

}  // namespace

Consistency::Consistency(Estimator posterior, const ConsistencySettings& settings,
                         const TrainSettings& training, double planned_steps, Random random,
                         Runtime runtime)
    : posterior_(std::move(posterior)),
      settings_(settings),
      training_(training),
      random_(random),
      runtime_(runtime),
      sets_(random.permutation(static_cast<int>(settings.contexts.rows()))),
      cycle_(sets_, random.fork(kOrderStream)) {
  if (settings.companion) {
    companion_.emplace(*settings.companion, training, planned_steps, random.fork(kCompanionStream),
                       runtime);
  }
}

double Consistency::variance(const WeightVector& weights, const std::vector<int>& sets,
                             Random random) {
  const auto count = static_cast<Index>(sets.size());
  const int draws = settings_.draws;
  posterior_.members[0].network.weights = weights.read();
  Matrix contexts(count, settings_.contexts.cols() + posterior_.summary_width());
  contexts.leftCols(settings_.contexts.cols()) = take_rows(settings_.contexts, sets.data(), count);
  if (!settings_.sequences.empty()) {
    contexts.rightCols(posterior_.summary_width()) =
        summarise(posterior_, take(settings_.sequences, sets), runtime_);
  }
  Matrix interleaved(count * draws, posterior_.encoder.domain.dim());
  draw(posterior_, contexts, random, runtime_, interleaved);

  Matrix theta(interleaved.rows(), interleaved.cols());
  std::vector<int> set_of(theta.rows());
  for (Index i = 0; i < theta.rows(); ++i) {
    theta.row(i) = interleaved.row(i / draws + i % draws * count);
    set_of[i] = sets[i / draws];
  }
  const Matrix repeated = take_rows(settings_.contexts, set_of.data(), theta.rows());
  scored_.emplace(posterior_, Cases{theta, repeated, take(settings_.sequences, set_of)}, runtime_);
  seeds_ = settings_.log_joint(theta, sets) - scored_->log_density(weights);
  if (companion_) seeds_ += companion_->log_likelihood(theta, take(settings_.trials, set_of));

  // A draw that the prior or the likelihood rules out has no finite value, and is left out.
  double total = 0;
  for (Index k = 0; k < count; ++k) {
    auto values = seeds_.segment(k * draws, draws).array();
    const Eigen::Array<bool, Eigen::Dynamic, 1> usable = values.abs() < 1e100;
    const double size = std::max(1.0, static_cast<double>(usable.count()));
    values = usable.select(values - usable.select(values, 0).sum() / size, 0).eval();
    total += values.square().sum() / size;
    values *= 2 / (size * static_cast<double>(count));
  }
  return total / static_cast<double>(count);
}

void Consistency::add_gradient(const WeightVector& weights, double progress,
                               WeightVector& gradient) {
  const auto count = static_cast<int>(std::min(kSetsInStep, sets_.size()));
  const int* sets = cycle_.next(count);
  variance(weights, {sets, sets + count},
           random_.fork(kStepStream).fork(++steps_).with_spread(kSpread));
  const double ramp = training_.is_continued ? 1 : std::min(1.0, progress / kRamp);
  seeds_ *= settings_.weight * ramp;
  // Clipped by itself, or one wild data set would drown the labelled ones.
  scored_->add_gradient(weights, -seeds_, ramp * training_.clip_norm / 2, gradient);
  if (companion_) companion_->step(seeds_);
}

double Consistency::validate(const WeightVector& weights, History& history) {
  const auto count = static_cast<Index>(std::min(kSetsInValidation, sets_.size()));
  if (companion_) history.terms["likelihood_loss"].push_back(companion_->validate());
  const double value =
      variance(weights, {sets_.begin(), sets_.begin() + count}, random_.fork(kValidationStream));
  history.terms["consistency_loss"].push_back(value);
  return settings_.weight * value;
}

}  // namespace nsbi
