#include "torch/neighbours.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/stack.h>

namespace nsbi::torch {

// Values are head by column by sequence by element here, and pairs add the other element last.
Result attend(const Tensor& x, const Tensor& p, const Constants::Layout& layout) {
  const std::int64_t count = layout.is_present.size(0);
  const std::int64_t length = layout.is_present.size(1);
  const Tensor places = x.reshape({-1, kHeadPlaces, count, length});
  const Tensor values = p.reshape({-1, kHeadValues, count, length}).permute({0, 2, 3, 1});
  const Tensor offsets = places.unsqueeze(4) - places.unsqueeze(3);
  const Tensor is_heard = layout.is_present.unsqueeze(1) * (1 - at::eye(length, x.options()));
  const Tensor roots = is_heard / offsets.square().sum(1).add_(1);
  const Tensor weights = roots.square();
  const Tensor totals = weights.sum(3, true).add_(kLeastAttention);
  const Tensor means = weights.matmul(values) / totals;
  const auto as_value = [=](const Tensor& by_element) {
    return by_element.permute({0, 3, 1, 2}).reshape({-1, count * length});
  };
  return {
      as_value(at::cat({means, totals.log().mul_(kLogAttentionScale)}, 3)),
      [=](const Tensor& dy, const Tensor&) {
        const Tensor seeds = dy.reshape({-1, kHeadOutputs, count, length}).permute({0, 2, 3, 1});
        const Tensor by_sums = seeds.narrow(3, 0, kHeadValues) / totals;
        const Tensor by_total = seeds.narrow(3, kHeadValues, 1) * kLogAttentionScale / totals -
                                (by_sums * means).sum(3, true);
        const Tensor pulls =
            (by_sums.matmul(values.transpose(2, 3)) + by_total).mul_(weights).mul_(roots);
        const Tensor by_places = (offsets * (pulls + pulls.transpose(2, 3)).unsqueeze(1)).sum(4);
        return Slopes{(-4 * by_places).view({-1, count * length}),
                      as_value(weights.transpose(2, 3).matmul(by_sums))};
      }};
}

Result patches(const Operation& node, const Tensor& x, Constants::Layout& layout) {
  const std::int64_t side = node.count;
  const std::int64_t margin = patch_margin(node.count);
  const std::int64_t height = std::exchange(layout.height, (layout.height + 1) / 2);
  const std::int64_t width = std::exchange(layout.width, (layout.width + 1) / 2);
  const Tensor padded = at::constant_pad_nd(x.reshape({x.size(0), -1, width, height}),
                                            {margin, side - 1 - margin, margin, side - 1 - margin});
  const auto at_tap = [=](const Tensor& grid, std::int64_t tap) {
    return grid.slice(2, tap / side, tap / side + width, 2)
        .slice(3, tap % side, tap % side + height, 2);
  };
  std::vector<Tensor> taps;
  for (std::int64_t tap = 0; tap < side * side; ++tap) taps.push_back(at_tap(padded, tap));
  const std::vector<std::int64_t> sizes = padded.sizes().vec();
  return {
      at::stack(taps).view({node.y_width, -1}), [=](const Tensor& dy, const Tensor&) {
        const Tensor grid = dy.new_zeros(sizes);
        const Tensor by_tap = dy.reshape({side * side, sizes[0], sizes[1], (width + 1) / 2, -1});
        for (std::int64_t tap = 0; tap < side * side; ++tap) at_tap(grid, tap).add_(by_tap[tap]);
        return Slopes{
            grid.narrow(2, margin, width).narrow(3, margin, height).reshape({sizes[0], -1})};
      }};
}

}  // namespace nsbi::torch
