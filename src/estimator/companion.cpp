#include "estimator/companion.h"

namespace nsbi {

Companion::Companion(const CompanionSettings& settings, const TrainSettings& training,
                     double planned_steps, Random random, Runtime runtime)
    : settings_(settings),
      training_(training),
      runtime_(runtime),
      estimator_(settings.start),
      cases_(estimator_.encoder, settings.cases, runtime.team),
      objective_(estimator_.members.at(0).network.graph, cases_.table(), kTrainingTileRows,
                 runtime),
      optimiser_(estimator_.members[0].network, training,
                 static_cast<double>(settings.split.training.size()), planned_steps, runtime),
      best_(estimator_.members[0].network.weights),
      cycle_(settings.split.training, random) {}

const WeightVector& Companion::weights() const {
  if (is_done()) return best_;
  return settings_.takes_gradient ? optimiser_.weights() : optimiser_.average();
}

Vector Companion::log_likelihood(const Matrix& theta, const Sequences& trials) {
  owners_.clear();
  for (int k = 0; k < theta.rows(); ++k) owners_.insert(owners_.end(), trials[k].rows(), k);
  const auto count = static_cast<Index>(owners_.size());
  Matrix targets(count, trials.front().cols());
  Index first = 0;
  for (const auto& set : trials) {
    targets.middleRows(first, set.rows()) = set;
    first += set.rows();
  }
  const Index outputs = estimator_.encoder.domain.dim();
  Matrix context(count, theta.cols() + targets.cols() - outputs);
  context.leftCols(theta.cols()) = take_rows(theta, owners_.data(), count);
  context.rightCols(targets.cols() - outputs) = targets.rightCols(targets.cols() - outputs);
  scored_.emplace(estimator_, Cases{targets.leftCols(outputs), context}, runtime_);

  const Vector terms = scored_->log_density(weights());
  Vector sums = Vector::Zero(theta.rows());
  for (Index i = 0; i < count; ++i) sums[owners_[i]] += terms[i];
  return sums;
}

void Companion::step(const Vector& seeds) {
  if (is_done()) return;
  const int size =
      std::min(training_.batch_size, static_cast<int>(settings_.split.training.size()));
  objective_.loss_and_gradient(optimiser_.weights(), cycle_.next(size), size);
  if (settings_.takes_gradient && scored_) {
    const Vector by_trial = take_rows(seeds, owners_.data(), static_cast<Index>(owners_.size()));
    scored_->add_gradient(optimiser_.weights(), by_trial, training_.clip_norm,
                          objective_.gradient());
  }
  optimiser_.step(objective_.gradient(), 1);
}

double Companion::validate() {
  if (is_done()) return best_loss_;
  const std::vector<int>& rows = settings_.split.validation;
  const double loss =
      objective_.loss(optimiser_.average(), rows.data(), static_cast<int>(rows.size())) -
      cases_.mean_log_jacobian(rows);
  stalls_ = loss < best_loss_ ? 0 : stalls_ + 1;
  best_loss_ = std::min(best_loss_, loss);
  if (stalls_ == 0 || settings_.takes_gradient) {
    estimator_.members[0].network.weights = best_.edit() = optimiser_.average().read();
  }
  return loss;
}

}  // namespace nsbi
