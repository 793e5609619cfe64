#include "linear/regression.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace nsbi {
namespace {

// Shares of a column's own variance. They keep collinear features and noise-free targets
// solvable, at a size just above the rounding error of the sums.
constexpr double kMinPenalty = 1e-11;
constexpr double kMinResidualVariance = 1e-12;
constexpr double kMaxPenalty = 1e6;

// The mean over rows of the whitened squared residuals of `moments`, less the log-determinant.
double deviance(const LinearGaussian& model, const Moments& moments) {
  const Index d = moments.targets();
  Vector center = moments.mean();
  center.tail(d) = model.predict(center.head(moments.features()).transpose()).transpose();
  Matrix contrast(center.size(), d);
  contrast << -model.coefficients, Matrix::Identity(d, d);
  const Matrix white = model.whiten(contrast);
  const double squares = (white.array() * (moments.scatter(center) * white).array()).sum();
  return squares / moments.count() - 2 * model.log_determinant();
}

// The diagonal of a matrix's inverse. The inverse of its root is triangular too, so each block of
// columns needs only the corner from there on, which is a third of the work.
Vector inverse_diagonal(const Eigen::LLT<Matrix>& factor) {
  constexpr Index kBlock = 48;
  Vector diagonal(factor.rows());
  for (Index first = 0; first < factor.rows(); first += kBlock) {
    const Index rest = factor.rows() - first;
    Matrix columns = Matrix::Identity(rest, std::min(kBlock, rest));
    factor.matrixLLT()
        .bottomRightCorner(rest, rest)
        .triangularView<Eigen::Lower>()
        .solveInPlace(columns);
    diagonal.segment(first, columns.cols()) = columns.colwise().squaredNorm();
  }
  return diagonal;
}

// Ridge regressions on one set of moments. Penalties are shares of each feature's sum of squares.
class Ridge {
 public:
  explicit Ridge(const Moments& moments)
      : rows_(moments.count()),
        p_(moments.features()),
        d_(moments.targets()),
        mean_(moments.mean()),
        scatter_(moments.scatter(mean_)) {
    const Vector squares = scatter_.diagonal();
    norms_ = (squares.array() > 0).select(squares.cwiseSqrt(), 1.0);
    scatter_ = norms_.cwiseInverse().asDiagonal() * scatter_ * norms_.cwiseInverse().asDiagonal();
  }

  void solve(const Vector& penalties) {
    Matrix gram = scatter_.topLeftCorner(p_, p_);
    gram.diagonal() += penalties;
    const Eigen::LLT<Matrix> factor(gram);
    const auto cross = scatter_.topRightCorner(p_, d_);
    slopes_ = factor.solve(cross);
    freedom_ = (1 - penalties.array() * inverse_diagonal(factor).array()).max(0);

    Matrix residual = scatter_.bottomRightCorner(d_, d_) - cross.transpose() * slopes_;
    // With fewer rows than targets the residuals are singular, so lean on their variances.
    residual.diagonal() *= 1 + (rows_ - freedom_.sum() < 2.0 * static_cast<double>(d_) ? 0.1 : 0);
    residual.diagonal().array() += kMinResidualVariance;
    cholesky_ = residual.llt().matrixL();
  }

  // MacKay's (1992) evidence update, pooled or feature by feature. Counting each feature's cost
  // twice drops those that fit no better than noise would.
  Vector next_penalties(bool pooled) const {
    const Matrix white = cholesky_.triangularView<Eigen::Lower>().solve(slopes_.transpose());
    const Vector size = white.colwise().squaredNorm() * (rows_ / static_cast<double>(d_));
    Vector penalties = 2 * freedom_.array() / (size.array() + 1e-300);
    if (pooled) penalties.setConstant(freedom_.sum() / (size.sum() + 1e-300));
    return (size.array() > 0)
        .select(penalties, kMaxPenalty)
        .cwiseMax(kMinPenalty)
        .cwiseMin(kMaxPenalty);
  }

  // `spent` degrees of freedom come off the rows that estimate the covariance.
  LinearGaussian model(double spent) const {
    LinearGaussian fit;
    fit.coefficients =
        norms_.head(p_).cwiseInverse().asDiagonal() * slopes_ * norms_.tail(d_).asDiagonal();
    fit.intercept = mean_.tail(d_) - fit.coefficients.transpose() * mean_.head(p_);
    fit.cholesky =
        norms_.tail(d_).asDiagonal() * cholesky_ / std::sqrt(std::max(rows_ - spent, 1.0));
    return fit;
  }

  double freedom() const { return freedom_.sum(); }

 private:
  double rows_;
  Index p_;
  Index d_;
  Vector mean_;
  Matrix scatter_;  // scaled to a unit diagonal
  Vector norms_;
  Matrix slopes_;
  Vector freedom_;  // how far the data, not the penalty, set each feature's slopes
  Matrix cholesky_;
};

}  // namespace

Moments::Moments(Index features, Index targets)
    : features_(features),
      sums_(Vector::Zero(features + targets)),
      products_(Matrix::Zero(features + targets, features + targets)) {}

void Moments::add(const Matrix& features, const Matrix& targets) {
  Matrix both(sums_.size(), features.rows());
  both << features.transpose(), targets.transpose();
  count_ += static_cast<double>(features.rows());
  sums_ += both.rowwise().sum();
  products_.selfadjointView<Eigen::Lower>().rankUpdate(both);
}

void Moments::add(const Moments& other) {
  count_ += other.count_;
  sums_ += other.sums_;
  products_ += other.products_;
}

Matrix Moments::scatter(const Vector& center) const {
  const Vector shift = mean() - center;
  Matrix scatter = products_.selfadjointView<Eigen::Lower>();
  scatter.noalias() -= sums_ * mean().transpose();
  scatter.noalias() += count_ * shift * shift.transpose();
  return scatter;
}

Matrix LinearGaussian::predict(const Matrix& features) const {
  return (features * coefficients).rowwise() + intercept.transpose();
}

Matrix LinearGaussian::whiten(Matrix residuals) const {
  for (Index j = 0; j < cholesky.rows(); ++j) {
    for (Index k = 0; k < j; ++k) residuals.col(j) -= cholesky(j, k) * residuals.col(k);
    residuals.col(j) /= cholesky(j, j);
  }
  return residuals;
}

Matrix LinearGaussian::colour(const Matrix& white) const { return white * cholesky.transpose(); }

double LinearGaussian::log_determinant() const { return -cholesky.diagonal().array().log().sum(); }

LinearGaussian least_squares(const Moments& moments) {
  Ridge ridge(moments);
  ridge.solve(Vector::Constant(moments.features(), kMinPenalty));
  return ridge.model(std::round(ridge.freedom()) + 1);
}

LinearGaussian shrunken_regression(const Moments& moments, const Moments& held_out) {
  Ridge ridge(moments);
  ridge.solve(Vector::Constant(moments.features(),
                               static_cast<double>(moments.features()) / moments.count()));
  const auto refine = [&](bool pooled, int rounds) {
    for (int round = 0; round < rounds; ++round) ridge.solve(ridge.next_penalties(pooled));
    return ridge.model(ridge.freedom() + 1);
  };
  const LinearGaussian dense = refine(true, 3);
  const LinearGaussian sparse = refine(false, 5);
  return deviance(sparse, held_out) < deviance(dense, held_out) ? sparse : dense;
}

}  // namespace nsbi
