#include "estimator/ensemble.h"

#include "backend/conditioned.h"
#include "backend/ode.h"
#include "core/require.h"

namespace nsbi {
namespace {

// The first `given` inputs are its context.
std::unique_ptr<Conditional> conditional(const Network& network, int capacity, Backend backend,
                                         int given) {
  if (const auto field = field_of(network.graph)) {
    return std::make_unique<Ode>(network, *field, capacity, backend, given);
  }
  return std::make_unique<Conditioned>(network, capacity, backend, given);
}

}  // namespace

Ensemble::Ensemble(const Estimator& estimator, int capacity, Backend backend, Pooling pooling,
                   bool given_discretes)
    : estimator_(estimator),
      capacity_(capacity),
      backend_(backend),
      pooling_(pooling),
      shares_(estimator.members.size()),
      stepwise_(estimator.members.size()) {
  const int given = 1 + (given_discretes ? estimator.encoder.discrete_inputs() : 0);
  for (const auto& [network, share] : estimator.members) {
    shares_[static_cast<Index>(members_.size())] = share;
    members_.push_back(conditional(network, capacity, backend, given));
  }
  shares_ /= shares_.sum();
}

void Ensemble::condition(const Matrix& contexts, const std::vector<int>& context_of) {
  is_conditioned_ = members_.size() == 1 && estimator_.encoder.domain.ordered_dim() == 0;
  if (is_conditioned_) {
    members_.front()->condition(contexts, context_of);
  } else if (!members_.empty()) {
    contexts_ = contexts;
    context_of_ = context_of;
  }
}

Matrix Ensemble::contexts_of(const Matrix& all, std::size_t member) const {
  const auto width = [&](std::size_t k) { return estimator_.members[k].summary_width(); };
  Index end = all.cols();
  for (std::size_t k = member + 1; k < members_.size(); ++k) end -= width(k);
  const Index shared = all.cols() - estimator_.summary_width();
  Matrix contexts(all.rows(), shared + width(member));
  contexts.leftCols(shared) = all.leftCols(shared);
  contexts.rightCols(width(member)) = all.middleCols(end - width(member), width(member));
  return contexts;
}

Stepwise& Ensemble::stepwise(std::size_t member) {
  if (!stepwise_[member]) {
    const Network& network = estimator_.members[member].network;
    const int discretes = estimator_.encoder.discrete_inputs();
    auto reals = estimator_.encoder.domain.real_dim() > 0
                     ? conditional(network, capacity_, backend_, 1 + discretes)
                     : nullptr;
    stepwise_[member] =
        std::make_unique<Stepwise>(network, discretes, std::move(reals), capacity_, backend_);
  }
  return *stepwise_[member];
}

Vector Ensemble::pool(const Matrix& outputs) const {
  if (pooling_ == kMean || outputs.cols() == 1) return outputs * shares_;
  return log_sum_exp(outputs.rowwise() + shares_.array().log().matrix().transpose());
}

Vector Ensemble::log_density(const Matrix& targets) {
  if (members_.empty()) {
    return standard_normal(targets.rightCols(estimator_.encoder.domain.real_dim()));
  }
  Matrix outputs(targets.rows(), members_.size());
  for (Index k = 0; k < outputs.cols(); ++k) {
    if (!is_conditioned_) members_[k]->condition(contexts_of(contexts_, k), context_of_);
    outputs.col(k) = finite_or_impossible(members_[k]->log_density(targets));
  }
  is_conditioned_ = true;
  return pool(outputs);
}

Matrix Ensemble::draw(int rows, Random& random, const BinOf& bin_of) {
  const bool has_ordered = estimator_.encoder.domain.ordered_dim() > 0;
  if (members_.size() == 1 && !has_ordered) return members_.front()->draw(rows, random);
  Matrix draws = Matrix::Ones(rows, estimator_.encoder.target_width());
  if (members_.empty()) {
    const Index reals = estimator_.encoder.domain.real_dim();
    draws.rightCols(reals) = normal_matrix(rows, reals, random);
    return draws;
  }

  std::vector<std::vector<int>> rows_of(members_.size());
  for (int i = 0; i < rows; ++i) {
    Index k = 0;
    for (double left = random.uniform(); k + 1 < shares_.size() && left >= shares_[k]; ++k) {
      left -= shares_[k];
    }
    rows_of[k].push_back(i);
  }
  for (std::size_t k = 0; k < members_.size(); ++k) {
    if (rows_of[k].empty()) continue;
    std::vector<int> context_of = rows_of[k];
    for (int& row : context_of) row = context_of_[row];
    const auto count = static_cast<int>(context_of.size());
    Matrix drawn;
    if (has_ordered) {
      drawn = stepwise(k).draw(take_rows(contexts_of(contexts_, k), context_of.data(), count),
                               rows_of[k], bin_of, random);
    } else {
      members_[k]->condition(contexts_of(contexts_, k), context_of);
      drawn = members_[k]->draw(count, random);
    }
    for (Index i = 0; i < drawn.rows(); ++i) {
      draws.row(rows_of[k][i]).tail(drawn.cols()) = drawn.row(i);
    }
  }
  is_conditioned_ = false;
  return draws;
}

Vector Ensemble::differentiate(const Matrix& contexts, const std::vector<int>& counts,
                               const Matrix& reals, Matrix& by_context, Matrix& by_reals) {
  by_context.setZero(contexts.rows(), estimator_.encoder.input_width());
  if (members_.empty()) {
    by_reals = -reals;
    return standard_normal(reals);
  }

  Matrix outputs(reals.rows(), members_.size());
  for (Index k = 0; k < outputs.cols(); ++k) {
    if (k == static_cast<Index>(differentiators_.size())) {
      const Network& network = estimator_.members[k].network;
      require(!field_of(network.graph), "an ODE's log-density has no gradient");
      differentiators_.push_back(std::make_unique<Differentiated>(
          network, kGradientRows, backend_.kernels, reals.cols() > 0));
    }
    outputs.col(k) = differentiators_[k]->forward(contexts_of(contexts, k), counts, reals);
  }

  Vector pooled = pool(outputs);
  by_reals.setZero(reals.rows(), reals.cols());
  for (Index k = 0; k < outputs.cols(); ++k) {
    Vector seeds = Vector::Constant(reals.rows(), shares_[k]);
    if (pooling_ == kMixture && outputs.cols() > 1) {
      seeds.array() *= (outputs.col(k) - pooled).array().exp();
    }
    differentiators_[k]->backward(seeds, by_context, by_reals);
  }
  return pooled;
}

}  // namespace nsbi
