#include "torch/place.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/impl/VirtualGuardImpl.h>

namespace nsbi::torch {
namespace {

// CUDA's default stream cannot be captured.
c10::Stream stream_on(at::Device device) {
  if (!device.is_cuda()) return c10::Stream(c10::Stream::DEFAULT, device);
  const c10::impl::VirtualGuardImpl cuda(device.type());
  return cuda.getStreamFromGlobalPool(cuda.getDevice());
}

}  // namespace

Place::Place(at::Device device, Failure fail)
    : stream_(stream_on(device)), fail_(std::move(fail)) {}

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
