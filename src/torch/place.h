#pragma once

// A value is a float32 tensor of columns by rows. That is the native layout, so elementwise ops
// run along the rows.

#define AT_PER_OPERATOR_HEADERS
#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/StreamGuard.h>

#include "backend/device.h"
#include "kernels/denormals.h"

namespace nsbi::torch {

using at::Tensor;

template <class Work>
auto reporting(const Failure& fail, const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const c10::Error& error) {
    fail(error.what_without_backtrace());
    throw;
  }
}

// The device and the stream on which tensors live.
class Place {
 public:
  Place(at::Device device, int threads, Failure fail);
  ~Place();
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;

  // Chooses the CPU's threads for passes of about this many multiply-adds.
  void expect_work(double multiply_adds) const;

  at::Device device() const { return stream_.device(); }
  at::TensorOptions floats() const { return at::TensorOptions(at::kFloat).device(device()); }

  Tensor upload(const HostValue& value) const;

  // Every call from the engine goes through here. The settings end with it, because R code that
  // runs between calls may use LibTorch too.
  template <class Work>
  auto run(const Work& work) const {
    return reporting(fail_, [&] {
      const c10::InferenceMode no_autograd;
      const c10::StreamGuard own_stream(stream_);
      [[maybe_unused]] const FlushDenormals flush;
      return work();
    });
  }

 private:
  c10::Stream stream_;
  int threads_;
  int earlier_threads_;
  Failure fail_;
};

// Of these nodes, for one row.
double multiply_adds(const Operations& nodes);

// The host's memory as a tensor, without a copy.
Tensor borrow(const HostValue& value);
Tensor borrow(const std::vector<std::int64_t>& numbers);

}  // namespace nsbi::torch
