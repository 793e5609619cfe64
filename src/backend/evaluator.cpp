#include "backend/evaluator.h"

#include <algorithm>

#include "backend/host_buffers.h"
#include "backend/weight_vector.h"
#include "native/executor.h"

namespace nsbi {
namespace {

class NativeEvaluator : public Evaluator {
 public:
  NativeEvaluator(const Network& network, const Program& program, int capacity,
                  const Kernels& kernels)
      : weights_(network.weights), executor_(network.graph, program, capacity, kernels) {}

  const Graph& graph() const override { return executor_.graph(); }
  float* value(ValueId id) override { return executor_.value(id); }
  float* gradient(ValueId id) override { return executor_.gradient(id); }
  std::ptrdiff_t stride() const override { return executor_.stride(); }

  void forward(int rows) override { executor_.forward(weights_.data(), rows); }
  void backward() override { executor_.backward(nullptr); }
  void invert(const std::vector<InverseStep>& schedule, int rows, Random& random) override {
    executor_.invert(schedule, weights_.data(), rows, random);
  }

 private:
  const Floats& weights_;
  Executor executor_;
};

class DeviceEvaluator : public Evaluator {
 public:
  DeviceEvaluator(const Network& network, const Program& program, int capacity, Device& device)
      : graph_(network.graph),
        program_(program),
        values_(graph_, capacity),
        gradients_(graph_, capacity),
        weights_(network.weights) {
    const std::vector<const Node*> nodes = nodes_between(graph_, program.given, program.wanted);
    runner_ = device.program({nodes.begin(), nodes.end()}, program.differentiated_inputs,
                             weights_.read(device));
    for (const Node* node : nodes) {
      for (const ValueId read : {node->x, node->p}) {
        const auto has = [&](const std::vector<ValueId>& ids) {
          return std::find(ids.begin(), ids.end(), read) != ids.end();
        };
        if ((has(graph_.sources()) || has(program.given)) && !has(read_)) read_.push_back(read);
      }
    }
  }

  const Graph& graph() const override { return graph_; }
  float* value(ValueId id) override { return values_.data(id); }
  float* gradient(ValueId id) override { return gradients_.data(id); }
  std::ptrdiff_t stride() const override { return values_.stride(); }

  void forward(int rows) override {
    rows_ = rows;
    runner_->forward(values_.of(read_, rows), values_.of(program_.wanted, rows));
  }

  void backward() override {
    runner_->backward(gradients_.of(program_.wanted.front(), rows_),
                      gradients_.of(program_.differentiated_inputs, rows_));
  }

  void invert(const std::vector<InverseStep>& schedule, int rows, Random& random) override {
    std::vector<ValueId> given = read_;
    for (const InverseStep& step : schedule) {
      const Operation& node = *step.node;
      if (!takes_noise(node.op)) continue;
      fill_noise(node, value(node.x), value(node.y), stride(), rows, random);
      given.insert(given.end(), {node.x, node.y});
    }
    runner_->invert(schedule, values_.of(given, rows), values_.of(graph_.inputs(), rows));
  }

 private:
  const Graph& graph_;
  Program program_;
  HostBuffers values_;
  HostBuffers gradients_;
  WeightVector weights_;
  std::unique_ptr<DeviceProgram> runner_;
  std::vector<ValueId> read_;
  int rows_ = 0;
};

}  // namespace

std::unique_ptr<Evaluator> evaluator(const Network& network, const Program& program, int capacity,
                                     Backend backend) {
  if (backend.device != nullptr) {
    return std::make_unique<DeviceEvaluator>(network, program, capacity, *backend.device);
  }
  return std::make_unique<NativeEvaluator>(network, program, capacity, backend.kernels);
}

int tile_rows(int cached, const Graph& graph, Backend backend, std::ptrdiff_t longest) {
  if (backend.device == nullptr) return cached;
  const std::ptrdiff_t budget = backend.device->is_cpu() ? 1 << 23 : 1 << 28;  // floats
  constexpr std::ptrdiff_t kMostRows = 1 << 14;
  std::ptrdiff_t row = 1;  // its seed
  for (ValueId id = 0; id < graph.value_count(); ++id) {
    row += graph.width(id) * (graph.is_by_element(id) ? longest : 1);
  }
  for (const Node& node : graph.nodes()) {
    if (node.op == Op::kAttend) row += longest * longest * node.count * kHeadPlaces;
  }
  const std::ptrdiff_t rows = std::clamp<std::ptrdiff_t>(budget / row, 1, kMostRows);
  return round_up(static_cast<int>(rows), kRowMultiple);
}

}  // namespace nsbi
