#include "estimator/encoder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/buffer.h"
#include "core/require.h"
#include "transform/ordered.h"

namespace nsbi {
namespace {

// In standard deviations. It keeps float32 finite for an observation in the wrong units.
constexpr double kMaxInput = 100;

// The regression costs the cube of its width, so a network's start uses at most this many columns.
constexpr Index kMaxStartColumns = 1024;

constexpr Index kBlockRows = 512;

// The width of the bin around a continuous value, in standard deviations. It is so narrow that
// mass / width is the density.
constexpr double kSliver = 1e-6;

// A bin is its centre, its top and its width. The first and last counts take all the mass beyond
// them, so the probabilities sum to one. An absent value gets the whole line, whose mass is one.
Eigen::RowVector3d bin_of(double value, const Warp& warp, const Margin& margin) {
  constexpr double kFar = 100;
  if (std::isnan(value)) return {0, kFar * kFar, 2 * kFar * kFar};
  const double centre = std::clamp(warp(value), -kMaxInput, kMaxInput);
  if (!margin.whole) return {centre, std::clamp(warp(value), -1e30, 1e30), kSliver};
  const double top = value >= margin.interval.upper ? kFar : warp(value + 0.5);
  const double bottom = value <= margin.interval.lower ? -kFar : warp(value - 0.5);
  return {centre, top, top - bottom};
}

// The bin of ordered target k at `position`, whose whitened image is `centre`. As for a count, the
// first and last take all the mass beyond them.
Eigen::RowVector3d ordered_bin(const Encoder& encoder, Index k, double position, double centre) {
  constexpr double kFar = 1000;  // float32 must still find the bottom from the top and the width
  const Positions positions(encoder.domain.ordered_margin(k));
  const Warp& warp = encoder.target_warps[k];
  const auto edge = [&](double step) {
    const double distance =
        (warp(position + step) - warp(position)) / encoder.linear.cholesky(k, k);
    return std::clamp(centre + distance, -kFar, kFar);
  };
  const double top = position >= positions.last() ? kFar : edge(0.5);
  const double bottom = position <= positions.first() ? -kFar : edge(-0.5);
  return {std::clamp(centre, -kMaxInput, kMaxInput), top, top - bottom};
}

// The warp of a binned column, from the values that are present.
Warp choose_bin_warp(const Margin& margin, const MatrixView& column, Scaling scaling, Team& team) {
  const Matrix free = Domain({margin}).unconstrain(column).counts;
  std::vector<double> present;
  std::copy_if(free.data(), free.data() + free.size(), std::back_inserter(present),
               [](double value) { return !std::isnan(value); });
  if (present.empty()) return {};
  return choose_warps(Vector::Map(present.data(), static_cast<Index>(present.size())), scaling,
                      team)
      .front();
}

// Of every `step`-th warped context column and the warped `real` targets, over `rows`.
Moments moments_of(const Encoder& encoder, const Matrix& real, const MatrixView& context,
                   Index step, std::vector<int> rows, Team& team) {
  constexpr Index kParts = 4;  // fixed, so that the sums do not depend on the threads
  std::sort(rows.begin(), rows.end());
  const auto count = static_cast<Index>(rows.size());
  std::vector<Moments> parts(kParts, Moments(divide_up(context.cols(), step), real.cols()));
  team.run(kParts, [&](Index part, int /*worker*/) {
    for (Index first = part * kBlockRows; first < count; first += kParts * kBlockRows) {
      team.check_interrupt();
      const Index size = std::min(kBlockRows, count - first);
      Matrix features(size, parts[part].features());
      for (Index j = 0; j < features.cols(); ++j) {
        const Warp& warp = encoder.context_warps[j * step];
        for (Index i = 0; i < size; ++i) features(i, j) = warp(context(rows[first + i], j * step));
      }
      parts[part].add(features, take_rows(real, rows.data() + first, size));
    }
  });
  for (Index part = 1; part < kParts; ++part) parts[0].add(parts[part]);
  return parts[0];
}

}  // namespace

void Encoder::check() const {
  const Index d = linear.intercept.size() > 0 ? domain.free_dim() : 0;
  require(static_cast<int>(target_warps.size()) == domain.free_dim() &&
              count_warps.size() == domain.count_columns().size() && linear.intercept.size() == d &&
              linear.cholesky.rows() == d && linear.cholesky.cols() == d &&
              linear.coefficients.rows() == context_dim() && linear.coefficients.cols() == d,
          "the transforms differ in size");
  require(domain.ordered_dim() == 0 || (d > 0 && count_warps.empty()),
          "ordered targets lack a prediction, or stand beside counts");
}

EncodedContext Encoder::encode_context(Matrix context) const {
  apply_warps(context_warps, context);
  context = context.cwiseMin(1e100).cwiseMax(-1e100);
  EncodedContext encoded{linear.predict(context), Matrix(context.rows(), input_width())};
  encoded.inputs.leftCols(context.cols()) = context;
  encoded.inputs.rightCols(encoded.location.cols()) = encoded.location;
  encoded.inputs = encoded.inputs.cwiseMin(kMaxInput).cwiseMax(-kMaxInput);
  return encoded;
}

EncodedTargets Encoder::encode_targets(const MatrixView& targets, const Matrix& location) const {
  Unconstrained free = domain.unconstrain(targets);
  const Index ordered = domain.ordered_dim();
  const Matrix positions = free.real.leftCols(ordered);
  for (Index j = ordered; j < free.real.cols(); ++j) {
    const Warp& warp = target_warps[j];
    if (!warp.curved) {
      if (std::isfinite(warp.scale)) free.log_jacobian.array() += warp.log_slope(0);
      continue;
    }
    free.log_jacobian += free.real.col(j).unaryExpr([&](double u) { return warp.log_slope(u); });
  }
  apply_warps(target_warps, free.real);
  EncodedTargets encoded{Matrix(targets.rows(), target_width()),
                         free.log_jacobian.array() + linear.log_determinant()};
  encoded.inputs.leftCols(free.one_hot.cols()) = free.one_hot;
  for (Index k = 0; k < free.counts.cols(); ++k) {
    const Margin& margin = domain.margins()[domain.count_columns()[k]];
    for (Index i = 0; i < targets.rows(); ++i) {
      const double value = free.counts(i, k);
      encoded.inputs.block<1, kBinColumns>(i, free.one_hot.cols() + k * kBinColumns) =
          bin_of(value, count_warps[k], margin);
      if (margin.whole || std::isnan(value)) continue;
      encoded.log_jacobian[i] += count_warps[k].log_slope(value) - std::log(kSliver);
    }
  }
  if (location.cols() > 0) free.real = linear.whiten(free.real - location);
  for (Index k = 0; k < ordered; ++k) {
    // A mass has no Jacobian, so this takes back its part of the determinant.
    encoded.log_jacobian.array() += std::log(linear.cholesky(k, k));
    for (Index i = 0; i < targets.rows(); ++i) {
      encoded.inputs.block<1, kBinColumns>(i, free.one_hot.cols() + k * kBinColumns) =
          ordered_bin(*this, k, positions(i, k), free.real(i, k));
    }
  }
  encoded.inputs.rightCols(domain.real_dim()) =
      free.real.rightCols(domain.real_dim()).cwiseMin(1e30).cwiseMax(-1e30);
  return encoded;
}

Matrix Encoder::decode_targets(const Matrix& white, const Matrix& one_hot,
                               const Matrix& location) const {
  Matrix real = location.cols() > 0 ? Matrix(linear.colour(white) + location) : white;
  for (Index j = 0; j < real.cols(); ++j) {
    for (Index i = 0; i < real.rows(); ++i) real(i, j) = target_warps[j].inverse(real(i, j));
  }
  return domain.constrain(real, one_hot);
}

Eigen::RowVector3d Encoder::round_ordered(Matrix& white, const Matrix& location, Index row,
                                          Index k) const {
  const double mean = location(row, k) + linear.cholesky.row(k).head(k).dot(white.row(row).head(k));
  const double sd = linear.cholesky(k, k);
  const Warp& warp = target_warps[k];
  const double position =
      Positions(domain.ordered_margin(k)).nearest(warp.inverse(mean + sd * white(row, k)));
  white(row, k) = (warp(position) - mean) / sd;
  return ordered_bin(*this, k, position, white(row, k));
}

std::vector<Warp> choose_warps(const MatrixView& columns, Scaling scaling, Team& team) {
  std::vector<Warp> warps(columns.cols());
  if (scaling == Scaling::kNone) return warps;
  team.run(columns.cols(), [&](Index j, int /*worker*/) {
    const double* column = columns.col(j).data();
    warps[j] = choose_warp({column, column + columns.rows()}, scaling == Scaling::kCurved);
  });
  return warps;
}

Encoder fit_plain_encoder(const MatrixView& targets, const MatrixView& context, Scaling scaling,
                          Team& team) {
  const Index d = targets.cols();
  return {Domain(std::vector<Margin>(d)),
          choose_warps(targets, scaling, team),
          {},
          choose_warps(context, scaling, team),
          {Matrix(context.cols(), 0), {}, {}}};
}

Encoder fit_encoder(Domain domain, const MatrixView& targets, const MatrixView& context,
                    const Split& split, Scaling scaling, Team& team) {
  Encoder encoder;
  encoder.domain = std::move(domain);
  encoder.domain.set_edges(targets);
  encoder.context_warps = choose_warps(context, scaling, team);
  encoder.linear.coefficients = Matrix::Zero(context.cols(), encoder.domain.free_dim());
  for (const Index j : encoder.domain.count_columns()) {
    encoder.count_warps.push_back(
        choose_bin_warp(encoder.domain.margins()[j], targets.col(j), scaling, team));
  }
  if (encoder.domain.free_dim() == 0) return encoder;

  Matrix real(targets.rows(), encoder.domain.free_dim());
  team.run(divide_up(targets.rows(), kBlockRows), [&](Index block, int /*worker*/) {
    const Index first = block * kBlockRows;
    const Index size = std::min(kBlockRows, targets.rows() - first);
    real.middleRows(first, size) = encoder.domain.unconstrain(targets.middleRows(first, size)).real;
  });
  encoder.target_warps = choose_warps(real, scaling, team);
  apply_warps(encoder.target_warps, real);

  if (split.validation.empty()) {
    encoder.linear = least_squares(moments_of(encoder, real, context, 1, split.training, team));
    return encoder;
  }
  const Index step = divide_up(context.cols(), kMaxStartColumns);
  LinearGaussian start =
      shrunken_regression(moments_of(encoder, real, context, step, split.training, team),
                          moments_of(encoder, real, context, step, split.validation, team));
  for (Index j = 0; j < start.coefficients.rows(); ++j) {
    encoder.linear.coefficients.row(j * step) = start.coefficients.row(j);
  }
  encoder.linear.intercept = std::move(start.intercept);
  encoder.linear.cholesky = std::move(start.cholesky);
  return encoder;
}

}  // namespace nsbi
