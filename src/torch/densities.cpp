// The formulas and their names are those of kernels/densities.h, binned.h and mixture.h.

#include "torch/densities.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/triu_indices.h>
#include <ATen/ops/zeros_like.h>

#include <optional>

namespace nsbi::torch {
namespace {

// A mixture of components, which lie along the first axis.
struct Blend {
  Blend(const Tensor& logits, const Tensor& log_densities)
      : log_weights(logits.log_softmax(0)), terms(log_weights + log_densities) {}

  Tensor log_density() const { return terms.logsumexp(0); }
  // The gradients of the components' log-densities, and of their logits.
  Slopes pull_back(const Tensor& dy) const {
    const Tensor seed = terms.softmax(0).mul_(dy);
    return {seed, seed.addcmul(log_weights.exp(), dy, -1)};
  }

  Tensor log_weights;
  Tensor terms;
};

// The parameters of Gaussians, whose next to last axis is cut up.
struct Gaussians {
  Gaussians(const Operation& node, const Tensor& blocks)
      : means(blocks.narrow(-2, 1, node.x_width)),
        log_precisions(blocks.narrow(-2, 1 + node.x_width, node.x_width), node.bound),
        upper(blocks.slice(-2, 1 + 2 * node.x_width)) {}

  Tensor means;
  SoftBounded log_precisions;
  Tensor upper;
};

// Each component's T times its deviations.
struct Shear {
  Shear(const Operation& node, Tensor entries, const Tensor& deviations, Constants& constants)
      : upper(std::move(entries)) {
    // One-hot rows: the i and the j of each T[i, j]. Products with them gather and add up in a
    // fixed order, which a GPU's index_add() does not.
    const Tensor& places = constants.of(node, [dim = node.x_width] {
      const Tensor indices = at::triu_indices(dim, dim, 1, at::kLong);
      return at::eye(dim, at::kFloat)
          .index_select(0, indices.flatten())
          .view({2, 1, indices.size(1), dim});
    });
    rows = places[0].expand({node.count, -1, -1});
    columns = places[1].expand({node.count, -1, -1});
    partners = columns.bmm(deviations);
    sheared = deviations.baddbmm(rows.mT(), upper * partners);
  }

  // The gradients of the deviations, and of T's entries.
  Slopes pull_back(const Tensor& seed) const {
    const Tensor by_entry = rows.bmm(seed);
    return {seed.baddbmm(columns.mT(), by_entry * upper), by_entry * partners};
  }

  Tensor upper;
  Tensor rows;
  Tensor columns;
  Tensor partners;
  Tensor sheared;
};

// The outcome that each uniform picks.
Tensor pick(const Tensor& logits, const Tensor& uniform) {
  return (uniform >= logits.softmax(0).cumsum(0).slice(0, 0, -1)).sum(0, true);
}

}  // namespace

Result normal(const Tensor& x) {
  const float constant = static_cast<float>(x.size(0)) * kHalfLogTwoPi;
  return {(x * x).sum(0, true).mul_(-0.5).sub_(constant),
          [=](const Tensor& dy, const Tensor&) { return Slopes{x * -dy}; }};
}

Result bernoulli(const Tensor& x, const Tensor& p) {
  return {x * p - at::softplus(p), [=](const Tensor& dy, const Tensor&) {
            return Slopes{dy * p, dy * (x - p.sigmoid())};
          }};
}

Result categorical(const Tensor& x, const Tensor& p) {
  return {(x * p).sum(0, true) - p.logsumexp(0, true), [=](const Tensor& dy, const Tensor&) {
            return Slopes{dy * p, dy * (x - p.softmax(0))};
          }};
}

Tensor categorical_draw(const Tensor& uniform, const Tensor& p) {
  return at::zeros_like(p).scatter_(0, pick(p, uniform), 1);
}

Result binned(const Operation& node, const Tensor& x, const Tensor& p) {
  const std::vector<Tensor> blocks = p.view({node.count, kBinnedParameters, 1, -1}).unbind(1);
  const SoftBounded log_precision(blocks[2], node.bound);
  const Tensor precision = log_precision.value.exp();
  const Tensor top = (x[1] - blocks[1]) * precision;
  const Tensor width = (x[2].abs() * precision).clamp_min_(1e-30);
  const Tensor filled = -(-width).expm1();
  const Blend blend(blocks[0], filled.log() - at::softplus(-top) - at::softplus(top - width));

  return {blend.log_density(), [=](const Tensor& dy, const Tensor&) {
            const auto [seed, dlogits] = blend.pull_back(dy);
            const Tensor above = (-top).sigmoid();
            const Tensor below = (top - width).sigmoid();
            const Tensor thin = (1 - filled) / filled;
            const Tensor dedge = seed * (above - below) * precision;
            const Tensor dsize = (seed * (below + thin) * precision).sum(0) * x[2].sign();
            const Tensor stretch = above * top - below * (top - width) + thin * width;
            return Slopes{
                at::cat({at::zeros_like(dy), dedge.sum(0), dsize}),
                at::cat({dlogits, -dedge, seed * stretch * log_precision.shrink.square()}, 1)
                    .flatten(0, 1)};
          }};
}

Result mixture(const Operation& node, const Tensor& x, const Tensor& p, Constants& constants) {
  const Tensor blocks = p.view({node.count, -1, p.size(1)});
  const Gaussians parts(node, blocks);
  const Tensor deviations = x - parts.means;
  const Tensor scales = parts.log_precisions.value.exp();
  // With one parameter T has no entries, and MPS refuses products of empty matrices.
  std::optional<Shear> shear;
  if (node.x_width > 1) shear.emplace(node, parts.upper, deviations, constants);
  const Tensor z = (shear ? shear->sheared : deviations) * scales;
  const Blend blend(blocks.narrow(1, 0, 1),
                    parts.log_precisions.value.addcmul(z, z, -0.5).sum(1, true));

  return {blend.log_density().sub_(static_cast<float>(node.x_width) * kHalfLogTwoPi),
          [=](const Tensor& dy, const Tensor&) {
            const auto [seed, dlogits] = blend.pull_back(dy);
            const Tensor dz = seed * z;
            const Tensor draw = seed.addcmul(dz, z, -1).mul_(parts.log_precisions.shrink.square());
            const Tensor pull = dz * scales;
            const auto [dmeans, by_upper] = shear ? shear->pull_back(pull) : Slopes{pull};
            std::vector<Tensor> dblocks{dlogits, dmeans, draw};
            if (shear) dblocks.push_back(by_upper.neg_());
            return Slopes{-dmeans.sum(0), at::cat(dblocks, 1).flatten(0, 1)};
          }};
}

Tensor mixture_draw(const Operation& node, const Tensor& noise, const Tensor& uniform,
                    const Tensor& p) {
  const Tensor blocks = p.view({node.count, -1, p.size(1)});
  const Tensor chosen = pick(blocks.select(1, 0), uniform).expand({1, blocks.size(1), -1});
  const Gaussians own(node, blocks.gather(0, chosen)[0]);
  const Tensor deviations = noise * (-own.log_precisions.value).exp_();
  for (std::int64_t later = 1, end = own.upper.size(0); later < node.x_width; end -= later++) {
    const std::int64_t i = node.x_width - 1 - later;
    deviations[i].sub_(
        (own.upper.narrow(0, end - later, later) * deviations.slice(0, i + 1)).sum(0));
  }
  return deviations.add_(own.means);
}

}  // namespace nsbi::torch
