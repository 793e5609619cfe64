#include "backend/cases.h"
#include "backend/host_buffers.h"
#include "train/tile.h"

namespace nsbi {
namespace {

// A step sends row numbers and seeds, and gets outputs back. So the losses are the native ones.
class DeviceTile : public TrainingTile {
 public:
  DeviceTile(const Graph& graph, const Table& table, int capacity, Device& device)
      : graph_(graph),
        table_(table),
        device_(device),
        values_(graph, capacity),
        seeds_(graph, capacity) {
    HostCases cases = host_cases(graph, graph.output());
    for (const Node* summary : graph.summaries()) {
      std::vector<const Sequence*> sequences;
      for (const auto& own : table.sequences.at(cases.summaries.size()))
        sequences.push_back(own.get());
      cases.summaries.push_back(host_summary(graph, *summary, sequences));
    }
    cases.table = table.row(0);
    cases.rows = table.rows();
    cases.width = table.width();
    for (const Node& node : graph.nodes()) {
      if (node.op == Op::kInput) cases.inputs.push_back(&node);
    }
    cases_ = device.cases(cases);
  }

  void load(const int* first_rows, const int* rows, int count) override {
    batch_ = {first_rows, rows, nullptr, count, {}};
  }

  FloatView edit(ValueId input) override {
    const HostValue& value = batch_.edited.emplace_back(values_.of(input, batch_.count));
    FloatView view(value.data, value.rows, value.width, Eigen::OuterStride<>(value.stride));
    table_.load(graph_, input, batch_.first_rows, batch_.rows, view);
    return view;
  }

  const float* forward(const int* sequence_rows, const WeightVector& weights,
                       WeightVector* gradient) override {
    batch_.sequence_rows = sequence_rows;
    const HostValue output = values_.of(graph_.output(), batch_.count);
    cases_->forward(batch_, weights.read(device_),
                    gradient == nullptr ? nullptr : &gradient->edit(device_), output);
    return output.data;
  }

  float* seed() override { return seeds_.data(graph_.output()); }
  void backward() override { cases_->backward(seeds_.of(graph_.output(), batch_.count)); }

 private:
  const Graph& graph_;
  const Table& table_;
  Device& device_;
  HostBuffers values_;
  HostBuffers seeds_;
  std::unique_ptr<DeviceCases> cases_;
  DeviceBatch batch_{};
};

}  // namespace

std::unique_ptr<TrainingTile> device_tile(const Graph& graph, const Table& table, int capacity,
                                          Device& device) {
  return std::make_unique<DeviceTile>(graph, table, capacity, device);
}

}  // namespace nsbi
