#include "train/loss.h"

#include <algorithm>
#include <cmath>

namespace nsbi {
namespace {

constexpr double kBalanceWeight = 100;

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double atomic(const float* output, int atoms, float share, float* seed) {
  const float largest = *std::max_element(output, output + atoms);
  float total = 0;
  for (int k = 0; k < atoms; ++k) total += seed[k] = std::exp(output[k] - largest);
  const float scale = share / total;
  for (int k = 0; k < atoms; ++k) seed[k] *= scale;
  seed[0] -= share;
  return largest + std::log(total) - output[0];
}

}  // namespace

void Loss::add(const float* output, int cases, int used_atoms, Batch batch, float* seed,
               LossSums& sums) const {
  const auto share = static_cast<float>(batch.share);
  double total = 0;
  for (int i = 0; i < cases; ++i, output += used_atoms, seed += used_atoms) {
    if (kind == kLikelihood || is_noised()) {
      total -= *output;
      *seed = -share;
    } else if (kind == kAtomic || kind == kProposal) {
      total += atomic(output, used_atoms, share, seed);
    } else {
      const double own = sigmoid(output[0]);
      const double other = sigmoid(output[1]);
      const double pull = kind == kBalanced ? 2 * kBalanceWeight * batch.imbalance : 0;
      total += (softplus(-output[0]) + softplus(output[1])) / 2;
      sums.imbalance += own + other - 1;
      seed[0] = static_cast<float>(batch.share * (1 - own) * (pull * own - 0.5));
      seed[1] = static_cast<float>(batch.share * other * (pull * (1 - other) + 0.5));
    }
  }
  sums.loss += total;
}

double Loss::mean(const LossSums& sums, int count) const {
  const double imbalance = sums.imbalance / count;
  return sums.loss / count + (kind == kBalanced ? kBalanceWeight * imbalance * imbalance : 0);
}

}  // namespace nsbi
