#include "sample/mixture.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace nsbi {
namespace {

constexpr int kDegreesOfFreedom = 8;
constexpr Index kMaxComponents = 12;
constexpr int kRounds = 5;

// A position, with chances in proportion to `weights`.
Index draw_index(const Vector& weights, Random& random) {
  Index index = 0;
  for (double left = random.uniform() * weights.sum(); index + 1 < weights.size(); ++index) {
    left -= weights[index];
    if (left < 0) break;
  }
  return index;
}

// Which of `count` centres each point is nearest, as rows of 0 and 1. Each new centre is drawn in
// proportion to its squared distance from the others, so a small, distant mode gets one.
Matrix seed_memberships(const Matrix& white, Index count, Random& random) {
  Matrix memberships = Matrix::Zero(white.rows(), count);
  Vector distances = Vector::Constant(white.rows(), 1e30);
  for (Index k = 0; k < count; ++k) {
    const Index centre = draw_index(distances, random);
    const Vector to_centre = (white.rowwise() - white.row(centre)).rowwise().squaredNorm();
    for (Index i = 0; i < white.rows(); ++i) {
      if (to_centre[i] >= distances[i]) continue;
      distances[i] = to_centre[i];
      memberships.row(i) = Vector::Unit(count, k);
    }
  }
  return memberships;
}

Matrix root_of(Matrix covariance, const Vector& mean) {
  // Points that coincide leave only the resolution of a double.
  covariance.diagonal() += 1e-10 * covariance.diagonal() + (1e-15 * mean).cwiseAbs2();
  covariance.diagonal() = covariance.diagonal().cwiseMax(1e-300);
  return covariance.llt().matrixL();
}

}  // namespace

Mixture::Mixture(const Matrix& points, Random& random) {
  const Index dim = points.cols();
  const Index count = std::clamp<Index>(points.rows() / (20 + 2 * dim * dim), 1, kMaxComponents);
  fit_components(points, Matrix::Ones(points.rows(), 1));
  if (count == 1) return;
  const Component whole = components_.front();
  const Matrix white = (points.rowwise() - whole.mean.transpose()) * whole.inverse_root.transpose();
  fit_components(points, seed_memberships(white, count, random));
  for (int round = 0; round < kRounds; ++round) {
    const Matrix terms = log_terms(points);
    fit_components(points, (terms.colwise() - log_sum_exp(terms)).array().exp());
  }
}

void Mixture::fit_components(const Matrix& points, const Matrix& memberships) {
  const Index dim = points.cols();
  const auto n = static_cast<double>(points.rows());
  components_.clear();
  Matrix pooled = Matrix::Zero(dim, dim);
  for (Index k = 0; k < memberships.cols(); ++k) {
    const double size = memberships.col(k).sum();
    if (!(size > 0.5)) continue;
    const Vector mean = points.transpose() * memberships.col(k) / size;
    const Matrix centred = points.rowwise() - mean.transpose();
    const Matrix scatter = centred.transpose() * (memberships.col(k).asDiagonal() * centred);
    pooled += scatter / n;
    components_.push_back({size / n, mean, scatter, {}});
  }
  // A few points' worth of the pooled shape keeps a small component from collapsing.
  const double lent = 2 + static_cast<double>(dim) / 2;
  for (Component& c : components_) {
    c.root = root_of((c.root + lent * pooled) / (c.weight * n + lent), c.mean);
    c.inverse_root = c.root.triangularView<Eigen::Lower>().solve(Matrix::Identity(dim, dim));
  }
  local_root_ = root_of(pooled, points.colwise().mean());
}

Matrix Mixture::log_terms(const Matrix& points) const {
  const double power = (kDegreesOfFreedom + static_cast<double>(points.cols())) / 2;
  Matrix terms(points.rows(), components_.size());
  for (Index k = 0; k < terms.cols(); ++k) {
    const Component& c = components_[k];
    const Matrix white = (points.rowwise() - c.mean.transpose()) * c.inverse_root.transpose();
    terms.col(k) = std::log(c.weight) - c.root.diagonal().array().log().sum() -
                   power * (1 + white.rowwise().squaredNorm().array() / kDegreesOfFreedom).log();
  }
  return terms;
}

Vector Mixture::log_density(const Matrix& points) const { return log_sum_exp(log_terms(points)); }

double Mixture::log_constant() const {
  // A t density's is lgamma((v + d) / 2) - lgamma(v / 2) - d / 2 log(v pi). The degrees of freedom
  // v are even, and lgamma() is not safe in threads.
  const auto dim = static_cast<double>(local_root_.rows());
  const double log_pi = std::log(std::acos(-1.0));
  double constant = -dim / 2 * (std::log(kDegreesOfFreedom) + log_pi);
  for (Index twice = kDegreesOfFreedom + local_root_.rows() - 2; twice > 0; twice -= 2) {
    constant += std::log(static_cast<double>(twice) / 2);
  }
  for (int k = 2; k < kDegreesOfFreedom / 2; ++k) constant -= std::log(k);
  return local_root_.rows() % 2 == 0 ? constant : constant + log_pi / 2;
}

Vector Mixture::draw(Random& random) const {
  double left = 0;
  for (const Component& c : components_) left += c.weight;
  left *= random.uniform();
  auto c = components_.begin();
  for (; c + 1 != components_.end() && left >= c->weight; ++c) left -= c->weight;
  const double chi_square = normal_vector(kDegreesOfFreedom, random).squaredNorm();
  return c->mean + c->root * normal_vector(c->mean.size(), random) *
                       std::sqrt(kDegreesOfFreedom / chi_square);
}

Mixture::Ellipses Mixture::draw_ellipses(const Matrix& points, Random& random) const {
  const Index dim = points.cols();
  const Matrix terms = log_terms(points);
  const Matrix memberships = (terms.colwise() - log_sum_exp(terms)).array().exp();
  Ellipses ellipses;
  ellipses.centres.resize(points.rows(), dim);
  ellipses.axes.resize(points.rows(), dim);
  for (Index i = 0; i < points.rows(); ++i) {
    const Component& c = components_[draw_index(memberships.row(i), random)];
    const double distance = (c.inverse_root * (points.row(i).transpose() - c.mean)).squaredNorm();
    const double chi_square = normal_vector(kDegreesOfFreedom + dim, random).squaredNorm();
    ellipses.centres.row(i) = c.mean;
    ellipses.axes.row(i) = c.root * normal_vector(dim, random) *
                           std::sqrt((kDegreesOfFreedom + distance) / chi_square);
  }
  return ellipses;
}

}  // namespace nsbi
