#pragma once

#include <functional>
#include <memory>

#include "torch/place.h"

namespace at::cuda {
struct CUDAGraph;
}

namespace nsbi::torch {

// A forward pass and its backward pass, which always read and write the same tensors.
//
// A step is hundreds of kernels that each take less time than their launch. So on CUDA, passes that
// keep coming back are recorded as graphs, each of which is one launch. From then on the functions
// are not called.
class Replay {
 public:
  explicit Replay(const Place& place) : can_record_(place.device().is_cuda()) {}

  void forward(const std::function<void()>& pass) {
    ++uses_;
    run(pass, forward_);
  }
  void backward(const std::function<void()>& pass) { run(pass, backward_); }

 private:
  using Recording = std::shared_ptr<at::cuda::CUDAGraph>;

  void run(const std::function<void()>& pass, Recording& recording);

  bool can_record_;
  std::int64_t uses_ = 0;
  Recording forward_;
  Recording backward_;
};

}  // namespace nsbi::torch
