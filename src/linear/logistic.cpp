#include "linear/logistic.h"

#include <Eigen/Cholesky>

namespace nsbi {

Logistic logistic_regression(const Matrix& features, const Vector& labels, Team& team) {
  constexpr double kRidge = 1e-4;
  constexpr int kMaxSteps = 50;
  const Index p = features.cols();
  Matrix design(features.rows(), p + 1);
  design << features, Vector::Ones(features.rows());
  const auto loss = [&](const Vector& weights) {
    const Eigen::ArrayXd logits = design * weights;
    const Eigen::ArrayXd softplus = logits.max(0) + (-logits.abs()).exp().log1p();
    return (softplus - labels.array() * logits).sum() + kRidge / 2 * weights.squaredNorm();
  };

  Vector weights = Vector::Zero(p + 1);
  double current = loss(weights);
  for (int step = 0; step < kMaxSteps; ++step) {
    team.check_interrupt();
    const Eigen::ArrayXd probability = 1 / (1 + (-design * weights).array().exp());
    const Vector gradient = design.transpose() * (probability.matrix() - labels) + kRidge * weights;
    const Matrix weighted = design.array().colwise() * (probability * (1 - probability));
    Matrix hessian = design.transpose() * weighted;
    hessian.diagonal().array() += kRidge;
    Vector move = hessian.llt().solve(gradient);
    if (!(move.dot(gradient) > 1e-8)) break;
    // Far from the optimum a full step can overshoot.
    double next = loss(weights - move);
    for (int halving = 0; halving < kMaxSteps && !(next < current); ++halving) {
      move /= 2;
      next = loss(weights - move);
    }
    weights -= move;
    current = next;
  }
  return {weights.head(p), weights[p]};
}

}  // namespace nsbi
