#include "estimator/likelihood.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/require.h"

namespace nsbi {
namespace {

constexpr int kTileRows = 128;
constexpr Index kMaxParts = 4;

}  // namespace

Likelihood::Likelihood(const Estimator& estimator, Role role, const MatrixView& data,
                       const Vector& reference, Runtime runtime)
    : estimator_(estimator),
      role_(role),
      runtime_(runtime),
      tile_rows_(estimator_.tile_rows(kTileRows, runtime)),
      parameters_(reference.size()),
      covariates_(estimator.encoder.context_dim() - (role == Role::kJoint       ? 1
                                                     : role == Role::kPosterior ? 0
                                                                                : parameters_)),
      networks_(runtime.team.size()) {
  const Encoder& encoder = estimator_.encoder;
  const Index summaries = estimator_.summary_width();
  const Index outputs = data.cols() - summaries - covariates_;
  require(data.rows() > 0 && covariates_ >= 0 && outputs >= (has_parameters_as_targets() ? 0 : 1) &&
              encoder.domain.dim() == outputs + (has_parameters_as_targets() ? parameters_ : 0),
          "the data or the parameters do not match the estimator");
  const MatrixView x = data.leftCols(data.cols() - summaries);
  const Matrix theta = reference.transpose().replicate(x.rows(), 1);
  const auto [location, contexts] = encode_context(theta, x);
  const EncodedTargets encoded = encode_targets(theta, x, location);
  const Index reals = encoder.domain.real_dim();
  const Index discrete = encoded.inputs.cols() - reals;
  reals_ = encoded.inputs.rightCols(reals);
  log_jacobians_ = encoded.log_jacobian;

  // The anchor is the possible row nearest to zero. A shift is the difference between two of its
  // encodings, which would lose digits if they were large.
  Index anchor = 0;
  const Vector distances = reals_.rowwise().squaredNorm();
  (log_jacobians_.array() > -kInfinity).select(distances, kInfinity).minCoeff(&anchor);
  anchor_ = x.row(anchor);
  anchor_encoded_ = {reals_.row(anchor), log_jacobians_.segment(anchor, 1)};

  std::map<std::vector<double>, int> numbers;
  std::vector<int> examples;
  for (int i = 0; i < x.rows(); ++i) {
    Vector key(discrete + covariates_ + summaries);
    key.head(discrete) = encoded.inputs.row(i).head(discrete);
    key.tail(covariates_ + summaries) = data.row(i).tail(covariates_ + summaries);
    const auto [entry, is_new] =
        numbers.emplace(std::vector<double>(key.data(), key.data() + key.size()),
                        static_cast<int>(examples.size()));
    if (is_new) examples.push_back(i);
    pattern_of_.push_back(entry->second);
  }
  patterns_.resize(static_cast<Index>(examples.size()), contexts.cols() + discrete + summaries);
  for (Index k = 0; k < patterns_.rows(); ++k) {
    patterns_.row(k).head(contexts.cols()) = contexts.row(examples[k]) - contexts.row(anchor);
    patterns_.row(k).segment(contexts.cols(), discrete) =
        encoded.inputs.row(examples[k]).head(discrete);
    patterns_.row(k).tail(summaries) = data.row(examples[k]).tail(summaries);
  }
}

EncodedContext Likelihood::encode_context(const MatrixView& theta, const MatrixView& x) const {
  Matrix known = Matrix::Zero(theta.rows(), estimator_.encoder.context_dim());
  if (!has_parameters_as_targets()) known.leftCols(parameters_) = theta;
  known.rightCols(covariates_) = x.rightCols(covariates_);
  return estimator_.encoder.encode_context(std::move(known));
}

EncodedTargets Likelihood::encode_targets(const MatrixView& theta, const MatrixView& x,
                                          const Matrix& location) const {
  Matrix targets(x.rows(), estimator_.encoder.domain.dim());
  if (has_parameters_as_targets()) targets.leftCols(parameters_) = theta;
  targets.rightCols(x.cols() - covariates_) = x.leftCols(x.cols() - covariates_);
  EncodedTargets encoded = estimator_.encoder.encode_targets(targets, location);
  if (role_ == Role::kRatio) encoded.log_jacobian.setZero();
  return encoded;
}

Matrix Likelihood::features(const MatrixView& theta) const {
  require(theta.cols() == parameters_, "the parameters do not match the estimator");
  const auto [location, context] =
      encode_context(theta, anchor_.rightCols(covariates_).replicate(theta.rows(), 1));
  Matrix features = Matrix::Zero(theta.rows(), context.cols() + reals_.cols() + 1);
  features.leftCols(context.cols()) = context;
  if (!has_parameters_as_targets() && !estimator_.encoder.context_shifts_targets()) return features;

  const EncodedTargets encoded =
      encode_targets(theta, anchor_.replicate(theta.rows(), 1), location);
  features.middleCols(context.cols(), reals_.cols()) =
      encoded.inputs.rightCols(reals_.cols()).rowwise() - anchor_encoded_.inputs.row(0);
  features.rightCols(1) =
      finite_or_impossible(encoded.log_jacobian.array() - anchor_encoded_.log_jacobian[0]);
  return features;
}

Index Likelihood::parts_of(Rows rows) const {
  return std::min(divide_up(rows.size(), tile_rows_), kMaxParts);
}

void Likelihood::for_each_tile(Index thetas, Rows rows, const TileWork& work) {
  const Index chunks = divide_up(rows.size(), tile_rows_);
  const Index chunk =
      std::min(tile_rows_, round_up<Index>(divide_up(rows.size(), chunks), kRowMultiple));
  const Index group = std::max<Index>(1, tile_rows_ / rows.size());
  const Index parts = parts_of(rows);
  runtime_.team.run(divide_up(thetas, group) * parts, [&](Index task, int worker) {
    const Index theta = task / parts * group;
    for (Index row = rows.first + task % parts * chunk; row < rows.last; row += parts * chunk) {
      work({{theta, std::min(theta + group, thetas)}, {row, std::min(row + chunk, rows.last)}},
           task % parts, worker);
    }
  });
}

Matrix Likelihood::shifted_reals(const Matrix& features, const Tile& tile) const {
  const Index n = tile.rows.size();
  const Index start = features.cols() - 1 - reals_.cols();
  Matrix reals(tile.thetas.size() * n, reals_.cols());
  for (Index j = 0; j < reals.cols(); ++j) {
    for (Index k = 0; k < tile.thetas.size(); ++k) {
      const double shift = features(tile.thetas.first + k, start + j);
      for (Index i = 0; i < n; ++i) reals(k * n + i, j) = reals_(tile.rows.first + i, j) + shift;
    }
  }
  return reals;
}

Matrix Likelihood::add_jacobians(const Vector& values, const Matrix& features,
                                 const Tile& tile) const {
  const Vector guarded = finite_or_impossible(values);
  Matrix terms = Matrix::Map(guarded.data(), tile.rows.size(), tile.thetas.size());
  terms.colwise() += log_jacobians_.segment(tile.rows.first, tile.rows.size());
  terms.rowwise() +=
      features.col(features.cols() - 1).segment(tile.thetas.first, tile.thetas.size()).transpose();
  return terms;
}

Matrix Likelihood::evaluate(const Matrix& features, const Tile& tile, int worker) {
  const Matrix reals = shifted_reals(features, tile);
  if (estimator_.members.empty()) return add_jacobians(standard_normal(reals), features, tile);

  std::vector<int> present;
  std::vector<int> context_of(reals.rows());
  for (Index i = 0; i < tile.rows.size(); ++i) {
    const int pattern = pattern_of_[tile.rows.first + i];
    context_of[i] =
        static_cast<int>(std::find(present.begin(), present.end(), pattern) - present.begin());
    if (context_of[i] == static_cast<int>(present.size())) present.push_back(pattern);
  }
  const auto kinds = static_cast<int>(present.size());
  for (Index i = tile.rows.size(); i < reals.rows(); ++i) {
    context_of[i] = context_of[i - tile.rows.size()] + kinds;
  }

  const Index width = estimator_.encoder.input_width();
  Matrix contexts(tile.thetas.size() * kinds, patterns_.cols());
  for (Index row = 0; row < contexts.rows(); ++row) {
    contexts.row(row) = patterns_.row(present[row % kinds]);
    contexts.row(row).head(width) += features.row(tile.thetas.first + row / kinds).head(width);
  }
  networks(worker).condition(contexts, context_of);
  return add_jacobians(networks(worker).log_density(reals), features, tile);
}

Vector Likelihood::sums(const Matrix& features, Rows rows) {
  if (rows.size() == 0) return Vector::Zero(features.rows());
  Matrix parts = Matrix::Zero(features.rows(), parts_of(rows));
  for_each_tile(features.rows(), rows, [&](const Tile& tile, Index part, int worker) {
    parts.col(part).segment(tile.thetas.first, tile.thetas.size()) +=
        evaluate(features, tile, worker).colwise().sum().transpose();
  });
  return parts.rowwise().sum();
}

void Likelihood::add_terms(const Matrix& features, Eigen::Ref<Matrix> result) {
  for_each_tile(features.rows(), {0, rows()}, [&](const Tile& tile, Index /*part*/, int worker) {
    result.block(tile.thetas.first, tile.rows.first, tile.thetas.size(), tile.rows.size()) +=
        evaluate(features, tile, worker).transpose();
  });
}

void Likelihood::pair_up(const std::vector<Rows>& ranges) {
  if (ranges == ranges_) return;
  ranges_ = ranges;
  paired_.clear();
  range_jacobians_.resize(static_cast<Index>(ranges.size()));
  std::vector<std::vector<int>> rows_of;  // by tile
  for (int k = 0; k < range_jacobians_.size(); ++k) {
    const auto [first, last] = ranges[k];
    require(first >= 0 && first < last && last <= rows(), "a range lies outside the data");
    range_jacobians_[k] = log_jacobians_.segment(first, last - first).sum();
    std::vector<int> order = row_numbers(last - first, first);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return pattern_of_[a] < pattern_of_[b]; });
    for (const int row : order) {
      if (rows_of.empty() || rows_of.back().size() == Ensemble::kGradientRows) {
        rows_of.emplace_back();
        paired_.emplace_back();
      }
      PairedTile& tile = paired_.back();
      if (tile.thetas.empty() || tile.thetas.back() != k ||
          tile.patterns.back() != pattern_of_[row]) {
        tile.thetas.push_back(k);
        tile.patterns.push_back(pattern_of_[row]);
        tile.counts.push_back(0);
      }
      ++tile.counts.back();
      rows_of.back().push_back(row);
    }
  }
  for (std::size_t t = 0; t < paired_.size(); ++t) {
    paired_[t].reals = take_rows(reals_, rows_of[t].data(), static_cast<Index>(rows_of[t].size()));
  }
}

Vector Likelihood::sums_and_gradients(const Matrix& features, const std::vector<Rows>& ranges,
                                      Matrix& gradients) {
  require(features.rows() == static_cast<Index>(ranges.size()), "a parameter vector has no rows");
  pair_up(ranges);
  std::vector<Matrix> parts(paired_.size());
  runtime_.team.run(static_cast<Index>(parts.size()), [&](Index task, int worker) {
    parts[task] = differentiate(features, paired_[task], worker);
  });

  gradients.setZero(features.rows(), features.cols());
  for (std::size_t task = 0; task < parts.size(); ++task) {
    for (Index c = 0; c < parts[task].rows(); ++c) {
      gradients.row(paired_[task].thetas[c]) += parts[task].row(c);
    }
  }
  const Index last = features.cols() - 1;
  Vector sums = gradients.col(last) + range_jacobians_;
  for (Index k = 0; k < sums.size(); ++k) {
    gradients(k, last) = static_cast<double>(ranges[k].size());
    sums[k] += gradients(k, last) * features(k, last);
  }
  return sums;
}

Matrix Likelihood::differentiate(const Matrix& features, const PairedTile& tile, int worker) {
  const Index width = estimator_.encoder.input_width();
  const Index dim = reals_.cols();
  const auto kinds = static_cast<Index>(tile.counts.size());
  const Matrix own = take_rows(features, tile.thetas.data(), kinds);
  Matrix contexts = take_rows(patterns_, tile.patterns.data(), kinds);
  contexts.leftCols(width) += own.leftCols(width);
  Matrix reals = tile.reals;
  for (Index c = 0, i = 0; c < kinds; i += tile.counts[c++]) {
    reals.middleRows(i, tile.counts[c]).rowwise() += own.row(c).segment(width, dim);
  }

  Matrix by_context;
  Matrix by_reals;
  const Vector terms = finite_or_impossible(
      networks(worker).differentiate(contexts, tile.counts, reals, by_context, by_reals));
  Matrix totals(kinds, features.cols());
  totals.leftCols(width) = by_context;
  for (Index c = 0, i = 0; c < kinds; i += tile.counts[c++]) {
    totals.row(c).segment(width, dim) = by_reals.middleRows(i, tile.counts[c]).colwise().sum();
    totals(c, width + dim) = terms.segment(i, tile.counts[c]).sum();
  }
  return totals;
}

Ensemble& Likelihood::networks(int worker) {
  if (!networks_[worker]) {
    const auto pooling = role_ == Role::kRatio ? Ensemble::kMean : Ensemble::kMixture;
    networks_[worker] = std::make_unique<Ensemble>(estimator_, static_cast<int>(tile_rows_),
                                                   runtime_, pooling, true);
  }
  return *networks_[worker];
}

}  // namespace nsbi
