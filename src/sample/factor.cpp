#include "sample/factor.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/require.h"

namespace nsbi {
namespace {

class FunctionFactor : public Factor {
 public:
  explicit FunctionFactor(std::function<Vector(const Matrix&)> f) : f_(std::move(f)) {}
  Vector log_density(const Matrix& theta) override { return f_(theta); }

 private:
  std::function<Vector(const Matrix&)> f_;
};

class LearnedFactor : public Factor {
 public:
  LearnedFactor(const Estimator& estimator, Role role, const MatrixView& x, Vector offsets,
                const Vector& reference, Runtime runtime)
      : likelihood_(estimator, role, x, reference, runtime), offsets_(std::move(offsets)) {
    require(offsets_.size() == x.rows(), "the offsets do not match the data");
  }

  Vector log_density(const Matrix& theta) override {
    return learned_sums(theta, {{0, rows()}}).array() + offsets_.sum();
  }

  // The chain rule. The network's graph gives the gradient by its features, and those are cheap
  // and in double, so central differences serve for theirs.
  Vector differentiate(const Stencil& stencil, const std::vector<Rows>& ranges,
                       Matrix& gradients) override {
    const Matrix features = likelihood_.features(stencil.theta);
    Matrix by_features;
    Vector values =
        likelihood_.sums_and_gradients(features.topRows(stencil.points), ranges, by_features);
    gradients.resize(stencil.points, stencil.directions());
    for (Index j = 0; j < gradients.cols(); ++j) {
      gradients.col(j) = stencil.slope(features, j).cwiseProduct(by_features).rowwise().sum();
    }
    for (Index k = 0; k < values.size(); ++k) {
      values[k] += offsets_.segment(ranges[k].first, ranges[k].size()).sum();
    }
    return values;
  }

  Index rows() const override { return likelihood_.rows(); }

  void add_sums(const Matrix& theta, const std::vector<Rows>& ranges,
                Eigen::Ref<Matrix> sums) override {
    sums += learned_sums(theta, ranges);
    for (Index k = 0; k < sums.cols(); ++k) {
      sums.col(k).array() += offsets_.segment(ranges[k].first, ranges[k].size()).sum();
    }
  }

  void add_terms(const Matrix& theta, Eigen::Ref<Matrix> terms) override {
    likelihood_.add_terms(likelihood_.features(theta), terms);
    terms.rowwise() += offsets_.transpose();
  }

 private:
  // Without the offsets, in a column for each range.
  virtual Matrix learned_sums(const Matrix& theta, const std::vector<Rows>& ranges) {
    const Matrix features = likelihood_.features(theta);
    Matrix sums(theta.rows(), static_cast<Index>(ranges.size()));
    for (Index k = 0; k < sums.cols(); ++k) sums.col(k) = likelihood_.sums(features, ranges[k]);
    return sums;
  }

  Likelihood likelihood_;
  Vector offsets_;
};

// Choices and counts take few values, so each distinct row is evaluated once, and counted.
class TalliedFactor : public LearnedFactor {
 public:
  // `kind_of` numbers each row of the data by its row in `distinct`.
  TalliedFactor(const Estimator& estimator, Role role, const MatrixView& x, Vector offsets,
                const Vector& reference, Runtime runtime, const Matrix& distinct,
                std::vector<int> kind_of)
      : LearnedFactor(estimator, role, x, std::move(offsets), reference, runtime),
        distinct_(estimator, role, distinct, reference, runtime),
        kind_of_(std::move(kind_of)) {}

 private:
  Matrix learned_sums(const Matrix& theta, const std::vector<Rows>& ranges) override {
    Matrix terms = Matrix::Zero(theta.rows(), distinct_.rows());
    distinct_.add_terms(distinct_.features(theta), terms);
    Matrix sums = Matrix::Zero(theta.rows(), static_cast<Index>(ranges.size()));
    for (Index k = 0; k < sums.cols(); ++k) {
      Vector counts = Vector::Zero(terms.cols());
      for (Index row = ranges[k].first; row < ranges[k].last; ++row) ++counts[kind_of_[row]];
      // A term may be -Inf, so no product with a count of zero is taken.
      for (Index j = 0; j < counts.size(); ++j) {
        if (counts[j] > 0) sums.col(k) += counts[j] * terms.col(j);
      }
    }
    return sums;
  }

  Likelihood distinct_;
  std::vector<int> kind_of_;
};

class RepeatedFactor : public Factor {
 public:
  RepeatedFactor(std::unique_ptr<Factor> factor, double power, Index rows)
      : factor_(std::move(factor)), power_(power), rows_(rows) {}

  Vector log_density(const Matrix& theta) override {
    return static_cast<double>(rows_) * term(theta);
  }

  Vector differentiate(const Stencil& stencil, const std::vector<Rows>& ranges,
                       Matrix& gradients) override {
    Vector values =
        factor_->differentiate(stencil, std::vector<Rows>(ranges.size(), {0, 1}), gradients);
    for (Index k = 0; k < values.size(); ++k) {
      const double weight = power_ * static_cast<double>(ranges[k].size());
      values[k] *= weight;
      gradients.row(k) *= weight;
    }
    return finite_or_impossible(values);
  }

  Index rows() const override { return rows_; }

  void add_sums(const Matrix& theta, const std::vector<Rows>& ranges,
                Eigen::Ref<Matrix> sums) override {
    const Vector each = term(theta);
    for (Index k = 0; k < sums.cols(); ++k) {
      sums.col(k) += static_cast<double>(ranges[k].size()) * each;
    }
  }

  void add_terms(const Matrix& theta, Eigen::Ref<Matrix> terms) override {
    terms.colwise() += term(theta);
  }

 private:
  Vector term(const Matrix& theta) {
    return finite_or_impossible(power_ * factor_->log_density(theta));
  }

  std::unique_ptr<Factor> factor_;
  double power_;
  Index rows_;
};

}  // namespace

Stencil Stencil::around(const Matrix& centres, const Matrix& directions) {
  const Index n = centres.rows();
  Matrix moved = centres.replicate(1 + 2 * directions.cols(), 1);
  for (Index j = 0; j < directions.cols(); ++j) {
    const Eigen::RowVectorXd step = kStep * directions.col(j).transpose();
    moved.middleRows((1 + 2 * j) * n, n).rowwise() += step;
    moved.middleRows((2 + 2 * j) * n, n).rowwise() -= step;
  }
  return {std::move(moved), n};
}

Matrix Stencil::slope(const Matrix& values, Index direction) const {
  return (values.middleRows((1 + 2 * direction) * points, points) -
          values.middleRows((2 + 2 * direction) * points, points)) /
         (2 * kStep);
}

Matrix Stencil::gradients(const Vector& values) const {
  const Matrix column = values;
  Matrix slopes(points, directions());
  for (Index j = 0; j < slopes.cols(); ++j) slopes.col(j) = slope(column, j);
  return slopes;
}

Vector Factor::differentiate(const Stencil& stencil, const std::vector<Rows>& /*ranges*/,
                             Matrix& gradients) {
  const Vector values = log_density(stencil.theta);
  gradients = stencil.gradients(values);
  return values.head(stencil.points);
}

std::unique_ptr<Factor> function_factor(std::function<Vector(const Matrix&)> log_density) {
  return std::make_unique<FunctionFactor>(std::move(log_density));
}

std::unique_ptr<Factor> learned_factor(const Estimator& estimator, Role role, const MatrixView& x,
                                       Vector offsets, const Vector& reference, Runtime runtime) {
  // Beyond this, a tally would save little, or hold many terms for each parameter vector.
  const auto most_kinds = static_cast<std::size_t>(std::min<Index>(x.rows() / 3, 1000));
  std::map<std::vector<double>, int> kinds;
  std::vector<int> kind_of;
  std::vector<int> examples;
  for (int i = 0; i < x.rows() && kinds.size() <= most_kinds; ++i) {
    std::vector<double> key(x.cols());
    // NaN marks an absent value, and would not sort.
    Vector::Map(key.data(), x.cols()) = x.row(i).array().isNaN().select(kInfinity, x.row(i));
    const auto [entry, is_new] = kinds.emplace(std::move(key), static_cast<int>(kinds.size()));
    if (is_new) examples.push_back(i);
    kind_of.push_back(entry->second);
  }
  if (kinds.size() > most_kinds) {
    return std::make_unique<LearnedFactor>(estimator, role, x, std::move(offsets), reference,
                                           runtime);
  }
  const Matrix distinct = take_rows(x, examples.data(), static_cast<Index>(examples.size()));
  return std::make_unique<TalliedFactor>(estimator, role, x, std::move(offsets), reference, runtime,
                                         distinct, std::move(kind_of));
}

std::unique_ptr<Factor> for_each_row(std::unique_ptr<Factor> factor, double power, Index rows) {
  return std::make_unique<RepeatedFactor>(std::move(factor), power, rows);
}

}  // namespace nsbi
