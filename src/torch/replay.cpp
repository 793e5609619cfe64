#include "torch/replay.h"

#ifdef NSBI_CUDA_GRAPHS
#include <ATen/cuda/CUDAGraph.h>
#endif

namespace nsbi::torch {

void Replay::run(const std::function<void()>& pass, [[maybe_unused]] Recording& recording) {
  constexpr int kWarmUps = 3;  // in which constants are uploaded, and cuBLAS finds its memory
  if (!can_record_ || uses_ <= kWarmUps) return pass();
#ifdef NSBI_CUDA_GRAPHS
  if (!recording) {
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    c10::cuda::getCurrentCUDAStream().unwrap().synchronize();  // which needs no link to cudart
    // The backward pass reads what the forward one left, so the two share their memory.
    graph->capture_begin(forward_ ? forward_->pool() : at::cuda::MempoolId_t{0, 0});
    try {
      pass();
    } catch (...) {
      graph->capture_end();  // or the stream would refuse all later work
      throw;
    }
    graph->capture_end();
    recording = graph;
  }
  recording->replay();
#else
  pass();
#endif
}

}  // namespace nsbi::torch
