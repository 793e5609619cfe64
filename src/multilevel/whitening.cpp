#include "multilevel/whitening.h"

#include <algorithm>
#include <utility>

namespace nsbi {
namespace {

// Turns the gradient by a Cholesky factor into that by the lower triangle that was factorised, by
// running the factorisation backwards (Smith, 1995). Both have the factor's pattern, in which each
// column starts with its diagonal and its rows are in order.
void reverse_cholesky(const Sparse& root, Sparse& gradient) {
  const int* starts = root.outerIndexPtr();
  const int* rows = root.innerIndexPtr();
  const double* values = root.valuePtr();
  double* by = gradient.valuePtr();
  for (Index j = root.cols() - 1; j >= 0; --j) {
    const int diagonal = starts[j];
    const int end = starts[j + 1];
    for (int k = diagonal + 1; k < end; ++k) {
      int updated = starts[rows[k]];
      for (int i = k; i < end; ++i) {
        while (rows[updated] < rows[i]) ++updated;
        by[i] -= by[updated] * values[k];
        by[k] -= by[updated] * values[i];
      }
    }
    for (int i = diagonal + 1; i < end; ++i) {
      by[i] /= values[diagonal];
      by[diagonal] -= by[i] * values[i];
    }
    by[diagonal] /= 2 * values[diagonal];
  }
}

}  // namespace

template <class F>
void Whitening::for_each_entry(F f) const {
  Index first = linear_.size();
  for (const Term& term : terms_) first -= term.levels * term.width;
  for (std::size_t k = 0; k < terms_.size(); ++k) {
    const Index levels = terms_[k].levels;
    for (Index j = 0; j < terms_[k].width; ++j) {
      for (Index i = j; i < terms_[k].width; ++i) {
        for (Index at = first; at < first + levels; ++at)
          f(k, i, j, at + i * levels, at + j * levels);
      }
    }
    first += levels * terms_[k].width;
  }
}

Whitening::Whitening(const Sparse& precision, Vector linear, const std::vector<Term>& terms)
    : terms_(terms), data_(precision.rows(), precision.cols()), linear_(std::move(linear)) {
  std::vector<Eigen::Triplet<double, Index>> room;
  for_each_entry([&](std::size_t /*term*/, Index /*i*/, Index /*j*/, Index row, Index column) {
    room.emplace_back(row, column, 0);
  });
  data_.setFromTriplets(room.begin(), room.end());
  data_ += Sparse(precision.triangularView<Eigen::Lower>());
  cholesky_.analyzePattern(data_);
}

bool Whitening::set(const std::vector<Matrix>& precisions) {
  Sparse sum = data_;
  for_each_entry([&](std::size_t term, Index i, Index j, Index row, Index column) {
    sum.coeffRef(row, column) += precisions[term](i, j);
  });
  cholesky_.factorize(sum);
  if (cholesky_.info() != Eigen::Success) return false;
  mean_ = cholesky_.solve(linear_);
  return mean_.allFinite();
}

Vector Whitening::colour(const Vector& white) const {
  return mean_ + cholesky_.permutationPinv() * cholesky_.matrixU().solve(white);
}

Vector Whitening::whiten(const Vector& coefficients) const {
  return root().transpose() * (cholesky_.permutationP() * (coefficients - mean_));
}

double Whitening::log_jacobian() const { return -Vector(root().diagonal()).array().log().sum(); }

Vector Whitening::pull_back(const Vector& coefficients, const Vector& gradient,
                            std::vector<Matrix>& by_precisions) const {
  const auto& order = cholesky_.permutationP();
  Vector by_white = cholesky_.matrixL().solve(order * gradient);
  const Vector by_linear = cholesky_.permutationPinv() * cholesky_.matrixU().solve(by_white);
  const Vector deviation = order * (coefficients - mean_);

  Sparse by_sum = root();
  for (Index j = 0; j < by_sum.cols(); ++j) {
    for (Sparse::InnerIterator entry(by_sum, j); entry; ++entry) {
      const double by_jacobian = entry.row() == j ? 1 / entry.value() : 0;
      entry.valueRef() = -deviation[entry.row()] * by_white[j] - by_jacobian;
    }
  }
  reverse_cholesky(root(), by_sum);

  by_precisions.clear();
  for (const Term& term : terms_) by_precisions.emplace_back(Matrix::Zero(term.width, term.width));
  for_each_entry([&](std::size_t term, Index i, Index j, Index row, Index column) {
    const auto [low, high] = std::minmax(order.indices()[row], order.indices()[column]);
    by_precisions[term](i, j) += by_sum.coeff(high, low) - by_linear[row] * mean_[column] -
                                 (i == j ? 0 : by_linear[column] * mean_[row]);
  });
  return by_white;
}

}  // namespace nsbi
