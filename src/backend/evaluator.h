#pragma once

#include <memory>

#include "core/random.h"
#include "core/runtime.h"
#include "graph/passes.h"

namespace nsbi {

// Part of a trained network on either executor, with its values in the host's memory. The members
// are those of Executor, without the weights. One thread each.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  virtual const Graph& graph() const = 0;
  virtual float* value(ValueId id) = 0;
  virtual float* gradient(ValueId id) = 0;
  virtual std::ptrdiff_t stride() const = 0;

  virtual void forward(int rows) = 0;
  virtual void backward() = 0;
  virtual void invert(const std::vector<InverseStep>& schedule, int rows, Random& random) = 0;
};

// `network` must outlive the result.
std::unique_ptr<Evaluator> evaluator(const Network& network, const Program& program, int capacity,
                                     Backend backend);

// How many rows to run at once, when sequences have up to `longest` elements. The native executor
// takes `cached`, which fit its cache; a device takes many more, over which to spread its overhead.
int tile_rows(int cached, const Graph& graph, Backend backend, std::ptrdiff_t longest = 0);

}  // namespace nsbi
