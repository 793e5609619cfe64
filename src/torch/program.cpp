#include "torch/program.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "torch/tape.h"

namespace nsbi::torch {
namespace {

class Program : public DeviceProgram {
 public:
  Program(const Place& place, Operations nodes, std::vector<ValueId> differentiated,
          const Vector& weights)
      : place_(place),
        nodes_(std::move(nodes)),
        differentiated_(std::move(differentiated)),
        workspace_(place) {
    workspace_.weights = &weights;
  }

  void forward(const HostValues& given, const HostValues& wanted) override {
    place_.run([&] {
      upload(given);
      tape_ = Tape(nodes_, workspace_);
      download(wanted);
    });
  }

  void backward(const HostValue& seed, const HostValues& gradients) override {
    place_.run([&] {
      workspace_.values[seed.id].gradient = place_.upload(seed);
      tape_.pull_back(workspace_);
      for (const HostValue& to : gradients) {
        const Tensor gradient = workspace_.values[to.id].take_gradient();
        if (gradient.defined()) borrow(to).copy_(gradient);
      }
    });
  }

  void invert(const std::vector<InverseStep>& schedule, const HostValues& given,
              const HostValues& wanted) override {
    place_.run([&] {
      upload(given);
      for (const InverseStep& step : schedule) take(step, given.front().rows);
      download(wanted);
    });
  }

 private:
  void upload(const HostValues& given) {
    if (!given.empty()) place_.expect_work(given.front().rows * multiply_adds(nodes_));
    workspace_.values.clear();
    for (const HostValue& value : given) {
      workspace_.values[value.id] = {
          place_.upload(value),
          std::count(differentiated_.begin(), differentiated_.end(), value.id) > 0};
    }
  }

  // A value that the nodes neither read nor write stays as it is.
  void download(const HostValues& wanted) {
    for (const HostValue& to : wanted) {
      const Tensor& value = workspace_.values[to.id].data;
      if (value.defined()) borrow(to).copy_(value);
    }
  }

  void take(const InverseStep& step, int rows) {
    const Operation& node = *step.node;
    const int width = step.is_inverse ? node.x_width : node.y_width;
    Tensor& written = workspace_.values[step.is_inverse ? node.x : node.y].data;
    if (!written.defined()) written = at::empty({width, rows}, place_.floats());
    // Of a value that has a whole number of columns for each one that is written.
    const auto part = [&](const Tensor& value) {
      if (!value.defined() || step.last - step.first == width) return value;
      const std::int64_t each = value.size(0) / width;
      return value.slice(0, step.first * each, step.last * each);
    };
    const Tensor& x = workspace_.values[node.x].data;
    const Tensor p = part(workspace_.values[node.p].data);
    Tensor result;
    if (step.is_inverse) {
      result =
          torch::invert(node, x, part(workspace_.values[node.y].data), p, workspace_.constants);
    } else if (node.op == Op::kLinear) {
      const Layer& layer = workspace_.weights->layer(node);
      const int reach = node.index[step.last - 1];
      const Tensor known = reach > 0 ? x.narrow(0, 0, reach) : written.narrow(0, 0, 0);
      result = linear(node.activation, part(layer.matrix).narrow(1, 0, reach),
                      part(layer.bias_column), known, p)
                   .y;
    } else {
      result = apply(node, part(x), p, workspace_.constants).y;
    }
    part(written).copy_(result);
  }

  const Place& place_;
  Operations nodes_;
  std::vector<ValueId> differentiated_;
  Workspace workspace_;
  Tape tape_;
};

}  // namespace

std::unique_ptr<DeviceProgram> program(const Place& place, const Operations& nodes,
                                       const std::vector<ValueId>& differentiated,
                                       const Vector& weights) {
  return std::make_unique<Program>(place, nodes, differentiated, weights);
}

}  // namespace nsbi::torch
