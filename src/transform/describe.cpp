#include "transform/describe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>

#include "core/require.h"

namespace nsbi {
namespace {

constexpr std::array kLevels{0.0, 0.025, 0.125, 0.25, 0.875, 0.975, 1.0};
constexpr Index kQuantileFigures = 2 + kLevels.size();
constexpr int kSizeLags = 4;
constexpr Index kStepFigures = 3;
constexpr Index kChannelFigures = 20;
constexpr double kLeastShare = 1e-8;  // keeps the log of a share finite

Matrix unknown(const Sequences& sequences, Index figures) {
  for (const SequenceView& sequence : sequences) {
    require(sequence.cols() == sequences[0].cols(), "the sequences differ in width");
  }
  return Matrix::Constant(static_cast<Index>(sequences.size()), figures, std::nan(""));
}

// Of the values that are not NaN, or 0 if there are none.
template <class Values>
double mean_present(const Values& values) {
  if (values.size() == 0) return 0;
  const double plain = values.mean();
  if (!std::isnan(plain)) return plain;
  const auto present = static_cast<double>((!values.isNaN()).count());
  return present == 0 ? 0 : values.isNaN().select(0, values).sum() / present;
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

Vector quantile_figures(const Eigen::Ref<const Vector>& column, const Spread& spread) {
  std::vector<double> sorted;
  std::copy_if(column.data(), column.data() + column.size(), std::back_inserter(sorted),
               [](double value) { return !std::isnan(value); });
  Vector figures = Vector::Zero(kQuantileFigures);
  if (sorted.empty()) return figures;
  std::sort(sorted.begin(), sorted.end());
  const auto quantile = [&](double level) {
    const double place = level * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const double rise = sorted[std::min(below + 1, sorted.size() - 1)] - sorted[below];
    return sorted[below] + (place - static_cast<double>(below)) * rise;
  };
  figures[0] = quantile(0.5);
  if (spread.sd == 0) return figures;
  // Counts often have equal quartiles.
  const double unit = std::max(quantile(0.75) - quantile(0.25), spread.sd / 100);
  figures[1] = unit;
  for (std::size_t k = 0; k < kLevels.size(); ++k) {
    figures[2 + static_cast<Index>(k)] = std::asinh((quantile(kLevels[k]) - figures[0]) / unit);
  }
  return figures;
}

// Of a standardised column: the size of its steps, that of its steps over the root of their
// intervals, and whether the longer intervals have the larger steps.
Vector step_figures(const Eigen::ArrayXd& z, const Eigen::ArrayXd& times) {
  const Index steps = z.size() - 1;
  const Eigen::ArrayXd intervals = times.tail(steps) - times.head(steps);
  const double usual = mean_present(intervals);
  if (!(usual > 0)) return Vector::Zero(kStepFigures);
  const Eigen::ArrayXd lengths = intervals / usual + 1e-3;
  const Eigen::ArrayXd squares = (z.tail(steps) - z.head(steps)).square();
  const auto log_mean = [](const Eigen::ArrayXd& values) {
    return std::log(mean_present(values) + kLeastShare);
  };
  return Eigen::Vector3d(log_mean(squares), log_mean(squares / lengths),
                         log_mean(squares * lengths.min(1)));
}

// Of a standardised channel.
Vector texture_figures(const Eigen::ArrayXXd& z) {
  Vector figures = Vector::Zero(kChannelFigures - 3);
  Index at = 0;
  figures[at++] = std::asinh(mean_present(z.cube()));
  figures[at++] = std::log(mean_present(z.square().square()) + kLeastShare);
  // `difference` gets a function that gives the pixels at an offset of up to `rows` and `columns`.
  const auto add = [&](Index rows, Index columns, const auto& difference) {
    const auto shifted = [&](Index i, Index j) {
      return z.block(i, j, z.rows() - rows, z.cols() - columns);
    };
    if (rows < z.rows() && columns < z.cols()) {
      figures[at] = std::log(mean_present(difference(shifted).square()) + kLeastShare);
    }
    ++at;
  };
  for (const Index lag : {1, 2, 4, 8}) {
    add(lag, 0, [&](const auto& x) { return x(lag, 0) - x(0, 0); });
    add(0, lag, [&](const auto& x) { return x(0, lag) - x(0, 0); });
    add(2 * lag, 2 * lag, [&](const auto& x) {
      return x(0, lag) + x(2 * lag, lag) + x(lag, 0) + x(lag, 2 * lag) - 4 * x(lag, lag);
    });
  }
  add(1, 1, [](const auto& x) { return x(1, 1) - x(0, 0); });
  add(1, 1, [](const auto& x) { return x(1, 0) - x(0, 1); });
  add(1, 1, [](const auto& x) { return x(1, 1) + x(0, 0) - x(1, 0) - x(0, 1); });
  return figures;
}

}  // namespace

Spread spread_of(const Eigen::Ref<const Vector>& column) {
  const auto values = column.array();
  const auto present = static_cast<double>((!values.isNaN()).count());
  const double mean = values.isNaN().select(0, values / present).sum();
  const Vector deviations = values.isNaN().select(0, values - mean);
  const double sd = deviations.stableNorm() / std::sqrt(present);
  return {mean, sd > 1e-13 * std::abs(mean) ? sd : 0,
          1 - present / static_cast<double>(column.size())};
}

Matrix in_order_of(const MatrixView& rows, Index column) {
  require(column < rows.cols(), "a sequence has no such column of times");
  std::vector<int> order(rows.rows());
  std::iota(order.begin(), order.end(), 0);
  // Ties go by the other columns, so that the order in which rows were given cannot matter.
  const auto key = [&](int i, Index j) { return std::isnan(rows(i, j)) ? kInfinity : rows(i, j); };
  std::sort(order.begin(), order.end(), [&](int a, int b) {
    Index j = column;
    for (Index k = 0; k < rows.cols() && key(a, j) == key(b, j); ++k) j = k;
    return key(a, j) < key(b, j);
  });
  return take_rows(rows, order.data(), rows.rows());
}

Matrix describe(const Sequences& sequences, int lags) {
  require(lags >= 0 && lags <= 64, "the number of lags is out of range");
  const Index columns = sequences.at(0).cols();
  const Index block = 3 + lags;
  Matrix figures = unknown(sequences, 1 + block * columns);
  for (Index i = 0; i < figures.rows(); ++i) {
    figures(i, 0) = std::log(std::max(static_cast<double>(sequences[i].rows()), 0.5));
    for (Index j = 0; j < columns && sequences[i].rows() > 0; ++j) {
      const Spread spread = spread_of(sequences[i].col(j));
      figures.block<1, 3>(i, 1 + block * j) << spread.mean, spread.sd, spread.missing;
      if (lags == 0) continue;
      figures.row(i).segment(4 + block * j, lags) =
          partial_autocorrelations(sequences[i].col(j), spread, lags);
    }
  }
  return figures;
}

Matrix describe_details(const Sequences& sequences, bool is_ordered, Index time) {
  const Index columns = sequences.at(0).cols();
  const Index more = time >= 0 ? kStepFigures : (is_ordered ? kSizeLags : 0);
  Matrix figures = unknown(sequences, (kQuantileFigures + more) * columns);
  for (Index i = 0; i < figures.rows(); ++i) {
    const Matrix rows = time >= 0 ? in_order_of(sequences[i], time) : Matrix(sequences[i]);
    for (Index j = 0; j < columns && rows.rows() > 0; ++j) {
      const Spread spread = spread_of(rows.col(j));
      auto own = figures.row(i).segment((kQuantileFigures + more) * j, kQuantileFigures + more);
      own.setZero();
      own.head(kQuantileFigures) = quantile_figures(rows.col(j), spread);
      if (spread.sd == 0) continue;
      const Eigen::ArrayXd z = (rows.col(j).array() - own[0]) / spread.sd;
      if (time >= 0) {
        own.tail(more) = step_figures(z, rows.col(time));
      } else if (is_ordered) {
        const Vector sizes = z.abs();
        own.tail(more) = partial_autocorrelations(sizes, spread_of(sizes), kSizeLags);
      }
    }
  }
  return figures;
}

Matrix describe_images(const Sequences& images) {
  const Index channels = images.at(0).cols();
  Matrix figures = unknown(images, 2 + kChannelFigures * channels);
  for (Index i = 0; i < figures.rows(); ++i) {
    const Index height = images[i].height;
    require(height > 0 && images[i].rows() > 0, "an image has no pixels");
    const Index width = images[i].rows() / height;
    figures.row(i).setZero();
    figures.row(i).head(2) << std::log(static_cast<double>(height)),
        std::log(static_cast<double>(width));
    for (Index j = 0; j < channels; ++j) {
      const Spread spread = spread_of(images[i].col(j));
      auto own = figures.row(i).segment(2 + kChannelFigures * j, kChannelFigures);
      own.head(3) << spread.mean, spread.sd, spread.missing;
      if (spread.sd == 0) continue;
      const auto pixels = Eigen::ArrayXXd::Map(images[i].col(j).data(), height, width);
      own.tail(kChannelFigures - 3) = texture_figures((pixels - spread.mean) / spread.sd);
    }
  }
  return figures;
}

}  // namespace nsbi
