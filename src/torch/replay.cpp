#include "torch/replay.h"

#ifdef NSBI_CUDA_GRAPHS

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <map>
#include <memory>

namespace nsbi::torch {
namespace {

using Recording = std::unique_ptr<at::cuda::CUDAGraph>;

struct Recordings {
  Recording forward;
  Recording backward;
};

std::map<const Replay*, Recordings>& all_recordings() {
  static std::map<const Replay*, Recordings> recordings;
  return recordings;
}

Recording record(const std::function<void()>& pass, at::cuda::MempoolId_t pool) {
  auto graph = std::make_unique<at::cuda::CUDAGraph>();
  c10::cuda::getCurrentCUDAStream().unwrap().synchronize();  // which needs no link to cudart
  graph->capture_begin(pool);
  try {
    pass();
  } catch (...) {
    graph->capture_end();  // or the stream would refuse all later work
    throw;
  }
  graph->capture_end();
  return graph;
}

}  // namespace

// In recent versions a graph's end frees cuBLAS's workspace, which the stream's other graphs use.
// So all end together, and those still wanted are recorded again.
Replay::~Replay() {
  if (all_recordings().count(this) > 0) all_recordings().clear();
}

void Replay::forward(const std::function<void()>& pass) {
  ++uses_;
  if (!is_recorded()) return pass();
  Recordings& own = all_recordings()[this];
  if (!own.forward) {
    // Only this frees the pools of graphs that have ended, and it cannot run during a recording.
    c10::cuda::CUDACachingAllocator::emptyCache();
    own.forward = record(pass, {0, 0});
  }
  own.forward->replay();
}

void Replay::backward(const std::function<void()>& pass) {
  if (!is_recorded()) return pass();
  Recordings& own = all_recordings().at(this);
  // It reads what the forward pass left, so the two share a pool.
  if (!own.backward) own.backward = record(pass, own.forward->pool());
  own.backward->replay();
}

}  // namespace nsbi::torch

#else

namespace nsbi::torch {

Replay::~Replay() = default;
void Replay::forward(const std::function<void()>& pass) { pass(); }
void Replay::backward(const std::function<void()>& pass) { pass(); }

}  // namespace nsbi::torch

#endif
