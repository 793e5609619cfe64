#include "transform/domain.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "transform/ordered.h"

namespace nsbi {

Domain::Domain(std::vector<Margin> margins) : margins_(std::move(margins)) {
  for (Index j = 0; j < dim(); ++j) {
    if (margins_[j].ordered) ordered_.push_back(j);
  }
  for (Index j = 0; j < dim(); ++j) {
    const Margin& margin = margins_[j];
    if (margin.ordered) continue;
    if (margin.simplex > 0) {
      if (j == 0 || margins_[j - 1].simplex != margin.simplex) {
        simplices_.push_back({j, 1, free_dim()});
      } else {
        ++simplices_.back().size;
        ++real_dim_;
      }
    } else if (margin.whole || margin.optional) {
      counts_.push_back(j);
    } else if (margin.levels.empty()) {
      intervals_.push_back({j, 1, free_dim()});
      ++real_dim_;
    } else {
      level_counts_.push_back(static_cast<int>(margin.levels.size()));
      discrete_.push_back({j, level_counts_.back(), one_hot_width_});
      one_hot_width_ += level_counts_.back();
    }
  }
}

void Domain::set_edges(const MatrixView& targets) {
  for (Index j = 0; j < dim(); ++j) {
    Interval& interval = margins_[j].interval;
    double nearest = kInfinity;
    for (Index i = 0; i < targets.rows(); ++i) {
      const double gap = std::min(targets(i, j) - interval.lower, interval.upper - targets(i, j));
      if (gap > 0) nearest = std::min(nearest, gap);
    }
    if (std::isfinite(nearest)) interval.edge = std::max(nearest / 2, interval.edge);
  }
}

Unconstrained Domain::unconstrain(const MatrixView& targets) const {
  const Index rows = targets.rows();
  Unconstrained free;
  free.real.resize(rows, free_dim());
  free.one_hot.setZero(rows, one_hot_width_);
  free.counts.resize(rows, static_cast<Index>(counts_.size()));
  free.log_jacobian.setZero(rows);
  for (Index k = 0; k < ordered_dim(); ++k) {
    const Positions positions(ordered_margin(k));
    for (Index i = 0; i < rows; ++i) {
      free.real(i, k) = positions.of(targets(i, ordered_[k]));
      if (!std::isnan(free.real(i, k))) continue;
      free.real(i, k) = positions.nearest(0);
      free.log_jacobian[i] = -kInfinity;
    }
  }
  for (const auto& [column, size, start] : intervals_) {
    for (Index i = 0; i < rows; ++i) {
      const Interval::Image image = margins_[column].interval.to_real(targets(i, column));
      free.real(i, start) = image.value;
      free.log_jacobian[i] += image.log_slope;
    }
  }
  // Logarithms of ratios to the last share. The density is that of all shares but the last.
  for (const auto& [column, size, start] : simplices_) {
    for (Index i = 0; i < rows; ++i) {
      double last = 0;
      for (Index k = size - 1; k >= 0; --k) {
        const Interval positive{0, kInfinity, false, margins_[column + k].interval.edge};
        const Interval::Image image = positive.to_real(targets(i, column + k));
        free.log_jacobian[i] += image.log_slope;
        (k == size - 1 ? last : free.real(i, start + k)) = image.value - last;
      }
    }
  }
  for (const auto& [column, size, start] : discrete_) {
    const std::vector<double>& levels = margins_[column].levels;
    for (Index i = 0; i < rows; ++i) {
      const auto level = std::lower_bound(levels.begin(), levels.end(), targets(i, column));
      if (level != levels.end() && *level == targets(i, column)) {
        free.one_hot(i, start + (level - levels.begin())) = 1;
      } else {
        free.log_jacobian[i] = -kInfinity;
      }
    }
  }
  for (Index k = 0; k < free.counts.cols(); ++k) {
    const Margin& margin = margins_[counts_[k]];
    const Interval& interval = margin.interval;
    free.counts.col(k) = targets.col(counts_[k]);
    for (Index i = 0; i < rows; ++i) {
      const double value = free.counts(i, k);
      if (margin.optional && std::isnan(value)) continue;
      if (!margin.whole) {
        const Interval::Image image = interval.to_real(value);
        free.counts(i, k) = image.value;
        free.log_jacobian[i] += image.log_slope;
      } else if (value != std::floor(value) || value < interval.lower || value > interval.upper) {
        free.log_jacobian[i] = -kInfinity;
      }
    }
  }
  return free;
}

Vector Domain::log_jacobian_of_constrain(const Matrix& real) const {
  Vector total = Vector::Zero(real.rows());
  for (Index i = 0; i < real.rows(); ++i) {
    for (const auto& [column, size, start] : intervals_) {
      total[i] += margins_[column].interval.log_slope_from_real(real(i, start));
    }
    for (const auto& [column, size, start] : simplices_) {
      if (size == 1) continue;
      const auto ratios = real.row(i).segment(start, size - 1).array();
      const double largest = std::max(ratios.maxCoeff(), 0.0);
      const double log_sum =
          largest + std::log((ratios - largest).exp().sum() + std::exp(-largest));
      total[i] += ratios.sum() - static_cast<double>(size) * log_sum;
    }
  }
  return total;
}

Matrix Domain::constrain(const Matrix& real, const Matrix& one_hot) const {
  const Index rows = real.rows();
  Matrix targets = Matrix::Zero(rows, dim());
  for (Index k = 0; k < ordered_dim(); ++k) {
    const Positions positions(ordered_margin(k));
    for (Index i = 0; i < rows; ++i) targets(i, ordered_[k]) = positions.value_near(real(i, k));
  }
  for (const auto& [column, size, start] : intervals_) {
    for (Index i = 0; i < rows; ++i) {
      targets(i, column) = margins_[column].interval.from_real(real(i, start));
    }
  }
  for (const auto& [column, size, start] : simplices_) {
    auto shares = targets.middleCols(column, size).array();
    shares.leftCols(size - 1) = real.middleCols(start, size - 1).array().min(1e300).max(-1e300);
    shares.col(size - 1) = 0;
    shares.colwise() -= shares.rowwise().maxCoeff().eval();
    shares = shares.exp();
    shares.colwise() /= shares.rowwise().sum().eval();
  }
  for (const auto& [column, size, start] : discrete_) {
    const Eigen::Map<const Vector> levels(margins_[column].levels.data(), size);
    targets.col(column) = one_hot.middleCols(start, size).lazyProduct(levels);
  }
  return targets;
}

}  // namespace nsbi
