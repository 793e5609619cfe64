#include "multilevel/curvature.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace nsbi {
namespace {

constexpr double kFirstStep = 0.02;  // in units of a link's scale, as is the next
constexpr double kLongestStep = 0.2;

// Makes a matrix symmetric and raises its negative eigenvalues to zero. Tells whether any of them
// mattered.
bool make_positive(Eigen::Ref<Matrix> matrix) {  // NOLINT(performance-unnecessary-value-param)
  // Scaled, so that the result does not depend on the parameters' units.
  const Vector scale = matrix.diagonal().cwiseAbs().cwiseSqrt().cwiseMax(1e-100);
  const Matrix scales = scale * scale.transpose();
  const Matrix scaled = (matrix + matrix.transpose()).cwiseQuotient(2 * scales);
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(scaled.cwiseMin(2).cwiseMax(-2));
  const Matrix root =
      solver.eigenvectors() * solver.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal();
  matrix = (root * root.transpose()).cwiseProduct(scales);
  return solver.eigenvalues()[0] < -0.05;
}

}  // namespace

Curvature::Curvature(const Design& design)
    : design_(design),
      steps_(design.cell_count(), design.parameters()),
      gradients_(Matrix::Zero(steps_.rows(), steps_.cols())),
      precisions_(Matrix::Zero(steps_.cols() * steps_.cols(), steps_.rows())) {
  for (Index j = 0; j < steps_.cols(); ++j) {
    steps_.col(j).setConstant(kFirstStep * design.links[j].scale);
  }
}

void Curvature::add(CellLikelihood& likelihood, const Matrix& predictors) {
  const Index dim = predictors.cols();
  Matrix ahead;
  Matrix behind;
  likelihood(predictors, ahead);
  gradients_ += ahead;
  for (Index j = 0; j < dim; ++j) {
    Matrix moved = predictors;
    moved.col(j) += steps_.col(j);
    likelihood(moved, ahead);
    moved.col(j) -= 2 * steps_.col(j);
    likelihood(moved, behind);
    precisions_.middleRows(j * dim, dim) +=
        ((behind - ahead).array().colwise() / (2 * steps_.col(j).array())).matrix().transpose();
  }
  ++count_;
}

Curvature::Quadratic Curvature::take() {
  const Index cells = steps_.rows();
  const Index dim = steps_.cols();
  const std::vector<int>& block_of = design_.block_of;
  const auto square = [dim](Matrix& all, Index k) { return Matrix::Map(&all(0, k), dim, dim); };
  precisions_ /= count_;

  // A cell of few trials may curve upwards where its group does not. To drop that part from each
  // would overstate their sum, so such a group's cells share the group's curvature.
  Matrix pooled = Matrix::Zero(dim * dim, 1 + *std::max_element(block_of.begin(), block_of.end()));
  Vector rows = Vector::Zero(pooled.cols());
  std::vector<bool> is_pooled(pooled.cols());
  for (Index c = 0; c < cells; ++c) {
    pooled.col(block_of[c]) += precisions_.col(c);
    rows[block_of[c]] += static_cast<double>(design_.cells[c].size());
    if (!is_pooled[block_of[c]]) is_pooled[block_of[c]] = make_positive(square(precisions_, c));
  }
  for (Index block = 0; block < pooled.cols(); ++block) make_positive(square(pooled, block));

  std::vector<Eigen::Triplet<double, Index>> entries;
  for (Index c = 0; c < cells; ++c) {
    const int block = block_of[c];
    const double share = static_cast<double>(design_.cells[c].size()) / rows[block];
    if (is_pooled[block]) precisions_.col(c) = share * pooled.col(block);
    for (Index j = 0; j < dim; ++j) {
      steps_(c, j) = std::min(kLongestStep * design_.links[j].scale,
                              0.5 / std::sqrt(square(pooled, block)(j, j)));
      for (Index i = 0; i < dim; ++i) {
        entries.emplace_back(c + i * cells, c + j * cells, square(precisions_, c)(i, j));
      }
    }
  }
  Quadratic mean{Vector::Map(gradients_.data(), cells * dim) / count_,
                 Sparse(cells * dim, cells * dim)};
  mean.precision.setFromTriplets(entries.begin(), entries.end());
  gradients_.setZero();
  precisions_.setZero();
  count_ = 0;
  return mean;
}

}  // namespace nsbi
