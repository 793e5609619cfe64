#include "torch/place.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <unordered_map>

namespace nsbi::torch {
namespace {

// CUDA's default stream cannot be captured. All calls share one other, because each stream keeps
// cached memory and a cuBLAS workspace of its own.
c10::Stream stream_on(at::Device device) {
  if (!device.is_cuda()) return c10::Stream(c10::Stream::DEFAULT, device);
  const c10::impl::VirtualGuardImpl cuda(device.type());
  static std::unordered_map<at::Device, c10::Stream> streams;
  const at::Device card = cuda.getDevice();
  return streams.try_emplace(card, cuda.getStreamFromGlobalPool(card)).first->second;
}

void use_threads(int threads) {
  if (at::get_num_threads() != threads) at::set_num_threads(threads);
}

}  // namespace

Place::Place(at::Device device, int threads, Failure fail)
    : stream_(stream_on(device)),
      threads_(threads),
      earlier_threads_(at::get_num_threads()),
      fail_(std::move(fail)) {
  use_threads(1);
}

Place::~Place() { use_threads(earlier_threads_); }

void Place::expect_work(double multiply_adds) const {
  constexpr double kWorthSharing = 1e8;  // below it, waking threads for each op costs more
  if (device().is_cpu()) use_threads(multiply_adds > kWorthSharing ? threads_ : 1);
}

double multiply_adds(const Operations& nodes) {
  double total = 0;
  for (const Operation* node : nodes) {
    if (node->op == Op::kLinear) total += static_cast<double>(node->x_width) * node->y_width;
  }
  return total;
}

Tensor Place::upload(const HostValue& value) const {
  return at::empty({value.width, value.rows}, floats()).copy_(borrow(value));
}

Tensor borrow(const HostValue& value) {
  return at::from_blob(value.data, {value.width, value.rows}, {value.stride, 1}, at::kFloat);
}

Tensor borrow(const std::vector<std::int64_t>& numbers) {
  return at::from_blob(const_cast<std::int64_t*>(numbers.data()),
                       {static_cast<std::int64_t>(numbers.size())}, at::kLong);
}

}  // namespace nsbi::torch
