#pragma once

#include <vector>

#include "core/random.h"
#include "graph/passes.h"
#include "kernels/kernels.h"
#include "native/plan.h"

namespace nsbi {

// The noise that a distribution's inverse turns into a draw: normal in x, and uniform in y.
void fill_noise(const Operation& node, float* x, float* y, std::ptrdiff_t stride, int rows,
                Random& random);

// Runs part of a graph on up to `capacity` rows at a time, without allocating. One thread each.
// Rows are independent, so those that pad the last vector may hold anything in a forward pass; in a
// backward pass to the weights they need finite inputs and a seed of zero.
class Executor {
 public:
  // `graph` must outlive the executor.
  Executor(const Graph& graph, const Program& program, int capacity, const Kernels& kernels);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const Graph& graph() const { return graph_; }
  // A value's first column. The next lies stride() floats on.
  float* value(ValueId id) { return at(plan_.values[id]); }
  // A wanted value's seed, to fill before each backward(), or an input's gradient after it.
  float* gradient(ValueId id) { return at(plan_.gradients[id]); }
  std::ptrdiff_t stride() const { return stride_; }

  // The sequences of the passes that follow, for attention.
  std::vector<Segment>& segments() { return segments_; }

  void forward(const float* weights, int rows);
  // Adds the seeded gradient of the last forward() to `dweights`, if that is not null.
  void backward(float* dweights);
  // Fills the schedule's unknown inputs with draws.
  void invert(const std::vector<InverseStep>& schedule, const float* weights, int rows,
              Random& random);

 private:
  float* at(Slot slot) { return slot == kNoSlot ? nullptr : arena_.data() + slot * stride_; }
  Operands bind(const NodePlan& plan);
  const OpKernels& kernels_of(const Operation& node) const;

  const Graph& graph_;
  const Kernels& kernels_;
  BufferPlan plan_;
  std::ptrdiff_t stride_;
  Floats arena_;
  std::vector<Segment> segments_;
  std::vector<std::vector<int>> first_readers_;
  std::vector<Operands> operands_;  // by the node's y
};

}  // namespace nsbi
