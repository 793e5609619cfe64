#include "transform/elements.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"

namespace nsbi {
namespace {

constexpr double kMaxInput = 100;

struct Spread {
  double mean;
  double sd;  // 0 if the values differ only by rounding
  double missing;
};

Spread spread_of(const Eigen::Ref<const Vector>& column) {
  const auto values = column.array();
  const auto present = static_cast<double>((!values.isNaN()).count());
  const double mean = values.isNaN().select(0, values / present).sum();
  const Vector deviations = values.isNaN().select(0, values - mean);
  const double sd = deviations.stableNorm() / std::sqrt(present);
  return {mean, sd > 1e-13 * std::abs(mean) ? sd : 0,
          1 - present / static_cast<double>(column.size())};
}

// By the Durbin-Levinson recursion. A missing value counts as the mean.
Vector partial_autocorrelations(const Eigen::Ref<const Vector>& column, const Spread& spread,
                                int lags) {
  Vector partial = Vector::Zero(lags);
  if (spread.sd == 0) return partial;
  const Vector z = column.array().isNaN().select(0, (column.array() - spread.mean) / spread.sd);
  Vector covariances(lags);
  Vector slopes(lags);
  double variance = z.squaredNorm();
  for (Index k = 0; k < lags && variance > 1e-9; ++k) {
    const Index overlap = std::max<Index>(z.size() - k - 1, 0);
    covariances[k] = z.head(overlap).dot(z.tail(overlap));
    partial[k] = (covariances[k] - slopes.head(k).dot(covariances.head(k).reverse())) / variance;
    slopes.head(k) -= partial[k] * slopes.head(k).reverse().eval();
    slopes[k] = partial[k];
    variance *= 1 - partial[k] * partial[k];
  }
  return partial;
}

}  // namespace

Matrix describe(const Sequences& sequences, int lags) {
  require(lags >= 0 && lags <= 64, "the number of lags is out of range");
  const Index columns = sequences.at(0).cols();
  const Index block = 3 + lags;
  Matrix figures(sequences.size(), 1 + block * columns);
  for (Index i = 0; i < figures.rows(); ++i) {
    require(sequences[i].cols() == columns, "the sequences differ in width");
    figures(i, 0) = std::log(static_cast<double>(sequences[i].rows()));
    for (Index j = 0; j < columns; ++j) {
      const Spread spread = spread_of(sequences[i].col(j));
      figures.block<1, 3>(i, 1 + block * j) << spread.mean, spread.sd, spread.missing;
      if (lags == 0) continue;
      figures.row(i).segment(4 + block * j, lags) =
          partial_autocorrelations(sequences[i].col(j), spread, lags);
    }
  }
  return figures;
}

Eigen::MatrixXf ElementFormat::encode(const MatrixView& sequence) const {
  const auto columns = static_cast<Index>(warps.size());
  const Index rows = sequence.rows();
  require(sequence.cols() == columns && rows > 0, "a sequence does not match the estimator");
  Eigen::MatrixXf encoded = Eigen::MatrixXf::Zero(rows, width());
  for (Index j = 0; j < columns; ++j) {
    const auto [mean, sd, missing] = spread_of(sequence.col(j));
    for (Index i = 0; i < rows; ++i) {
      const double value = sequence(i, j);
      if (std::isnan(value)) {
        if (has_gaps) encoded(i, 2 * columns + j) = 1;
        continue;
      }
      encoded(i, j) = static_cast<float>(std::clamp(warps[j](value), -kMaxInput, kMaxInput));
      if (sd > 0) encoded(i, columns + j) = static_cast<float>((value - mean) / sd);
    }
  }
  if (is_ordered) {
    const Eigen::ArrayXf position = Eigen::ArrayXf::LinSpaced(rows, 1, static_cast<float>(rows));
    encoded.rightCols(2) << position / static_cast<float>(rows), position.log() / 4;
  }
  return encoded;
}

ElementFormat choose_element_format(const Sequences& sequences, bool is_ordered, bool standardize) {
  constexpr double kSampleSize = 5e4;
  ElementFormat format{std::vector<Warp>(sequences.at(0).cols()), is_ordered};
  double total = 0;
  for (const auto& sequence : sequences) {
    total += static_cast<double>(sequence.rows());
    format.has_gaps = format.has_gaps || sequence.hasNaN();
  }
  for (std::size_t j = 0; j < format.warps.size() && standardize; ++j) {
    Random random(j);
    std::vector<double> sample;
    for (const auto& sequence : sequences) {
      for (Index i = 0; i < sequence.rows(); ++i) {
        const double value = sequence(i, static_cast<Index>(j));
        if (!std::isnan(value) && (sample.empty() || random.uniform() * total < kSampleSize)) {
          sample.push_back(value);
        }
      }
    }
    format.warps[j] = choose_warp(std::move(sample), true);
  }
  return format;
}

}  // namespace nsbi
