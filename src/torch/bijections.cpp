// The formulas and their names are those of kernels/affine.h and kernels/spline.h.

#include "torch/bijections.h"

#include <ATen/ops/_softmax_backward_data.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>

#include "torch/product.h"

namespace nsbi::torch {
namespace {

// Parameter k of each column.
Tensor affine_parameter(const Tensor& p, int k) {
  return p.slice(0, k, p.size(0), kAffineParameters);
}

// Takes the softmax of an axis's parameters to its bins' starts, and below them their sizes. The
// shares sum to one, so constant terms fit in the matrix too.
Tensor bin_matrix(const Operation& node) {
  const int bins = node.count;
  const float floor = 2 * node.bound * kMinBinShare / static_cast<float>(bins);
  const Tensor sizes = at::eye(bins, at::kFloat) * (2 * node.bound * (1 - kMinBinShare)) + floor;
  return at::cat({at::ones({bins, bins}, at::kFloat).tril(-1).mm(sizes) - node.bound, sizes});
}

// The bin that holds each value: along the input for axis 0, and along the output for axis 1.
struct Bin {
  Bin(const Operation& node, const Tensor& value, const Tensor& p, int axis, Constants& constants)
      : matrix(constants.of(node, [&] { return bin_matrix(node); })),
        clamped(value.clamp(-node.bound, node.bound)),
        outside(value.abs() >= node.bound) {
    const std::int64_t bins = node.count;
    const std::int64_t dim = value.size(0);
    const std::int64_t rows = value.size(1);
    const Tensor raw = p.view({dim, 3 * bins - 1, rows});
    shares = by_bin(raw).contiguous().view({bins, -1}).softmax(0);
    const Tensor all = product(matrix, shares).view({2, bins, 2, dim, rows});
    const Tensor number = (clamped >= all[0].select(1, axis).slice(0, 1)).sum(0);
    chosen = number.expand({2, 1, 2, dim, rows});
    const std::vector<Tensor> own = all.gather(1, chosen).view({4, dim, rows}).unbind();
    left = own[0];
    bottom = own[1];
    width = own[2];
    height = own[3];

    ends = at::stack({number, number + 1});
    raw_slopes = at::constant_pad_nd(raw.slice(1, 2 * bins), {0, 0, 1, 1})
                     .transpose(0, 1)
                     .gather(0, ends)
                     .add_(kUnitSlopeOffset);
    const Tensor slopes = at::softplus(raw_slopes).add_(kMinSlope);
    slope0 = slopes[0];
    slope1 = slopes[1];
    secant = height / width;
  }

  // The gradient of the parameters, from those of left, bottom, width and height, and of the
  // slopes.
  Tensor pull_back(const Tensor& down, const Tensor& dslopes) const {
    const std::int64_t bins = shares.size(0);
    const std::int64_t dim = left.size(0);
    const std::int64_t rows = left.size(1);
    const Tensor dall =
        down.new_zeros({2, bins, 2, dim, rows}).scatter_(1, chosen, down.view(chosen.sizes()));
    const Tensor dshares = product(matrix.t(), dall.view({2 * bins, -1}));
    const Tensor draw = down.new_empty({dim, 3 * bins - 1, rows});
    by_bin(draw).copy_(
        at::_softmax_backward_data(dshares, shares, 0, at::kFloat).view({bins, 2, dim, rows}));
    const Tensor dknots =
        down.new_zeros({bins + 1, dim, rows}).scatter_(0, ends, dslopes * raw_slopes.sigmoid());
    draw.slice(1, 2 * bins).copy_(dknots.slice(0, 1, bins).transpose(0, 1));
    return draw.view({-1, rows});
  }

  // The widths' and heights' parameters, as bin by axis by column by row.
  static Tensor by_bin(const Tensor& raw) {
    const std::int64_t bins = (raw.size(1) + 1) / 3;
    return raw.narrow(1, 0, 2 * bins).view({raw.size(0), 2, bins, -1}).permute({2, 1, 0, 3});
  }

  Tensor matrix, clamped, outside, shares;
  Tensor chosen, ends;  // indices of the bin, and of its two knots
  Tensor left, bottom, width, height, raw_slopes, slope0, slope1, secant;
};

}  // namespace

Result affine(const Operation& node, const Tensor& x, const Tensor& p) {
  const SoftBounded log_scale(affine_parameter(p, 1), node.bound);
  const Tensor log_slope = -log_scale.value;
  const Tensor slope = log_slope.exp();
  const Tensor y = (x - affine_parameter(p, 0)).mul_(slope);
  const auto pull_back = [=](const Tensor& dy, const Tensor& dlog_det) {
    const Tensor dx = dy * slope;
    const Tensor dlog_slope = dlog_det.addcmul(dy, y).mul_(log_scale.shrink).mul_(log_scale.shrink);
    return Slopes{dx, at::stack({dx, dlog_slope}, 1).neg_().flatten(0, 1)};
  };
  return {y, pull_back, log_slope.sum(0, true)};
}

Tensor affine_inverse(const Operation& node, const Tensor& y, const Tensor& p) {
  return affine_parameter(p, 0).addcmul(
      y, SoftBounded(affine_parameter(p, 1), node.bound).value.exp());
}

Result spline(const Operation& node, const Tensor& x, const Tensor& p, Constants& constants) {
  const Bin bin(node, x, p, 0, constants);
  const Tensor xi = (bin.clamped - bin.left).div_(bin.width).clamp_(0, 1);
  const Tensor rest = 1 - xi;
  const Tensor cross = xi * rest;
  const Tensor xi2 = xi * xi;
  const Tensor rest2 = rest * rest;
  const Tensor bend = (bin.slope0 + bin.slope1).add_(bin.secant, -2);
  const Tensor denominator = bin.secant.addcmul(bend, cross);
  const Tensor climb = (bin.secant * xi2).addcmul_(bin.slope0, cross).div_(denominator);
  const Tensor rise = (bin.slope1 * xi2).addcmul_(bin.secant, cross, 2).addcmul_(bin.slope0, rest2);
  const Tensor ratio = bin.secant / denominator;

  const auto pull_back = [=](const Tensor& seed, const Tensor& dlog_det) {
    const Tensor dy = seed.masked_fill(bin.outside, 0);
    const Tensor dlog = dlog_det.expand_as(dy).masked_fill(bin.outside, 0);
    const Tensor dnumerator = (dy * bin.height).div_(denominator);
    const Tensor ddenominator = (dnumerator * climb).addcdiv_(dlog, denominator, 2).neg_();
    const Tensor drise = dlog / rise;
    const Tensor dsecant = ddenominator.addcdiv(dlog, bin.secant, 2)
                               .addcmul_(dnumerator, xi2)
                               .addcmul_(drise - ddenominator, cross, 2);
    const Tensor dcross =
        (dnumerator * bin.slope0).addcmul_(bin.secant, drise, 2).addcmul_(bend, ddenominator);
    const Tensor dx = (dcross * (rest - xi))
                          .addcmul_(xi, (dnumerator * bin.secant).addcmul_(drise, bin.slope1), 2)
                          .addcmul_(rest, bin.slope0 * drise, -2)
                          .div_(bin.width);
    const Tensor dsecant_per_width = dsecant / bin.width;
    const Tensor dwidth = (dx * xi).addcmul_(dsecant_per_width, bin.secant).neg_();
    const Tensor dbend = ddenominator * cross;
    return Slopes{at::where(bin.outside, seed, dx),
                  bin.pull_back(at::stack({-dx, dy, dwidth, dsecant_per_width.addcmul(dy, climb)}),
                                at::stack({dbend.addcmul(dnumerator, cross).addcmul_(drise, rest2),
                                           dbend.addcmul(drise, xi2)}))};
  };
  return {at::where(bin.outside, x, bin.bottom.addcmul(bin.height, climb)), pull_back,
          (ratio * ratio).mul_(rise).log_().masked_fill_(bin.outside, 0).sum(0, true)};
}

Tensor spline_inverse(const Operation& node, const Tensor& y, const Tensor& p,
                      Constants& constants) {
  const Bin bin(node, y, p, 1, constants);
  const Tensor up = (bin.clamped - bin.bottom).div_(bin.height).clamp_(0, 1);
  const Tensor down = 1 - up;
  const Tensor tilt = (bin.slope0 * down).addcmul_(bin.slope1, up, -1);
  const Tensor climb = 2 * bin.secant * up;
  const Tensor spread = 2 * climb * bin.secant * down;
  const Tensor root = spread.addcmul(tilt, tilt).sqrt_();
  const Tensor lead = at::where(tilt < 0, spread / (root - tilt), root + tilt);
  return at::where(bin.outside, y, bin.left.addcmul(bin.width, climb / (climb + lead)));
}

}  // namespace nsbi::torch
