#include "sample/factor.h"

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
    return sum(likelihood_.features(theta), {0, rows()});
  }

  // The chain rule. The network's graph gives the gradient by its features, and those are cheap
  // and in double, so central differences serve for theirs.
  Vector differentiate(const Stencil& stencil, Matrix& gradients) override {
    const Matrix features = likelihood_.features(stencil.theta);
    Matrix by_features;
    const Vector sums =
        likelihood_.sums_and_gradients(features.topRows(stencil.points), by_features);
    gradients.resize(stencil.points, stencil.directions());
    for (Index j = 0; j < gradients.cols(); ++j) {
      gradients.col(j) = stencil.slope(features, j).cwiseProduct(by_features).rowwise().sum();
    }
    return sums.array() + offsets_.sum();
  }

  Index rows() const override { return likelihood_.rows(); }

  void add_sums(const Matrix& theta, const std::vector<Rows>& ranges,
                Eigen::Ref<Matrix> sums) override {
    const Matrix features = likelihood_.features(theta);
    for (Index k = 0; k < sums.cols(); ++k) sums.col(k) += sum(features, ranges[k]);
  }

  void add_terms(const Matrix& theta, Eigen::Ref<Matrix> terms) override {
    likelihood_.add_terms(likelihood_.features(theta), terms);
    terms.rowwise() += offsets_.transpose();
  }

 private:
  Vector sum(const Matrix& features, Rows range) {
    return likelihood_.sums(features, range).array() +
           offsets_.segment(range.first, range.size()).sum();
  }

  Likelihood likelihood_;
  Vector offsets_;
};

class RepeatedFactor : public Factor {
 public:
  RepeatedFactor(std::unique_ptr<Factor> factor, double power, Index rows)
      : factor_(std::move(factor)), power_(power), rows_(rows) {}

  Vector log_density(const Matrix& theta) override {
    return static_cast<double>(rows_) * term(theta);
  }

  Vector differentiate(const Stencil& stencil, Matrix& gradients) override {
    const double weight = power_ * static_cast<double>(rows_);
    const Vector values = factor_->differentiate(stencil, gradients);
    gradients *= weight;
    return finite_or_impossible(weight * values);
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

Vector Factor::differentiate(const Stencil& stencil, Matrix& gradients) {
  const Vector values = log_density(stencil.theta);
  gradients = stencil.gradients(values);
  return values.head(stencil.points);
}

std::unique_ptr<Factor> function_factor(std::function<Vector(const Matrix&)> log_density) {
  return std::make_unique<FunctionFactor>(std::move(log_density));
}

std::unique_ptr<Factor> learned_factor(const Estimator& estimator, Role role, const MatrixView& x,
                                       Vector offsets, const Vector& reference, Runtime runtime) {
  return std::make_unique<LearnedFactor>(estimator, role, x, std::move(offsets), reference,
                                         runtime);
}

std::unique_ptr<Factor> for_each_row(std::unique_ptr<Factor> factor, double power, Index rows) {
  return std::make_unique<RepeatedFactor>(std::move(factor), power, rows);
}

}  // namespace nsbi
