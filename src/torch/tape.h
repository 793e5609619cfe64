#pragma once

#include "torch/ops.h"

namespace nsbi::torch {

struct Value {
  Tensor data;
  bool varies = false;  // with anything whose gradient is wanted
  Tensor gradient = {};

  void add_gradient(const Tensor& part);
  // Leaves none behind, so that the nodes can run again.
  Tensor take_gradient() { return std::exchange(gradient, {}); }
};

// What the nodes of one graph read and write.
struct Workspace {
  explicit Workspace(const Place& place) : constants(place) {}

  std::unordered_map<ValueId, Value> values;
  Constants constants;
  const Vector* weights = nullptr;
  const Vector* gradient = nullptr;  // null if the weights are fixed
};

// One forward pass through some nodes, with what its backward pass needs.
class Tape {
 public:
  Tape() = default;
  Tape(const Operations& nodes, Workspace& workspace);

  // Takes the gradients that the nodes' results have been given back to their sources and weights.
  // A masked weight gets a gradient too, which is the caller's to clear.
  void pull_back(Workspace& workspace) const;

 private:
  struct Record {
    const Operation* node;
    Tensor x;
    Result result;
  };
  std::vector<Record> records_;
};

}  // namespace nsbi::torch
