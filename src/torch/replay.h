#pragma once

#include <functional>

#include "torch/place.h"

namespace nsbi::torch {

// A forward pass and its backward pass, which always read and write the same tensors.
//
// A step is hundreds of kernels that each take less time than their launch. So on CUDA, passes that
// keep coming back are recorded as graphs, each of which is one launch. While those last, the
// functions are not called. No Replay may end between another's two passes.
class Replay {
 public:
  explicit Replay(const Place& place) : can_record_(place.device().is_cuda()) {}
  ~Replay();  // NOLINT(performance-trivially-destructible): it is trivial only without CUDA
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  void forward(const std::function<void()>& pass);
  void backward(const std::function<void()>& pass);

 private:
  static constexpr int kWarmUps = 3;  // in which constants are uploaded

  bool is_recorded() const { return can_record_ && uses_ > kWarmUps; }

  bool can_record_;
  std::int64_t uses_ = 0;
};

}  // namespace nsbi::torch
