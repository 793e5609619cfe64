#include "multilevel/cells.h"

#include <cmath>
#include <utility>

namespace nsbi {
namespace {

Vector parameters_at(const Link& link, const Eigen::ArrayXd& predictors) {
  Eigen::ArrayXd values = predictors;
  if (std::isfinite(link.lower) && std::isfinite(link.upper)) {
    values = link.lower + (link.upper - link.lower) / (1 + (-predictors).exp());
  } else if (std::isfinite(link.lower)) {
    values = link.lower + predictors.exp();
  } else if (std::isfinite(link.upper)) {
    values = link.upper - (-predictors).exp();
  }
  return values.max(link.least).min(link.most);
}

}  // namespace

CellLikelihood::CellLikelihood(const Design& design, Factors factors)
    : design_(design), factors_(std::move(factors)) {}

double CellLikelihood::operator()(const Matrix& predictors, Matrix& gradients) {
  ++evaluations_;
  const Index cells = predictors.rows();
  const Index dim = predictors.cols();
  gradients.setZero(cells, dim);
  if (!predictors.allFinite()) return -kInfinity;

  Stencil stencil{Matrix((1 + 2 * dim) * cells, dim), cells};
  for (Index j = 0; j < dim; ++j) {
    const Link& link = design_.links[j];
    const auto own = predictors.col(j).array();
    const double step = Stencil::kStep * link.scale;
    auto column = stencil.theta.col(j);
    column = parameters_at(link, own).replicate(1 + 2 * dim, 1);
    column.segment((1 + 2 * j) * cells, cells) = parameters_at(link, own + step);
    column.segment((2 + 2 * j) * cells, cells) = parameters_at(link, own - step);
  }

  double total = 0;
  Matrix own;
  for (const auto& factor : factors_) {
    total += factor->differentiate(stencil, design_.cells, own).sum();
    gradients += own;
  }
  for (Index j = 0; j < dim; ++j) gradients.col(j) /= design_.links[j].scale;
  gradients = gradients.array().isFinite().select(gradients, 0);
  return total < kInfinity ? total : -kInfinity;
}

}  // namespace nsbi
