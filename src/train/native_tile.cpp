#include "train/tile.h"

namespace nsbi {
namespace {

Program training_program(const Graph& graph) {
  Program program{{}, {graph.output()}, true};
  if (graph.summary() != nullptr) program.differentiated_inputs = {graph.summary()->y};
  return program;
}

class NativeTile : public TrainingTile {
 public:
  NativeTile(const Graph& graph, const Table& table, int capacity, const Kernels& kernels)
      : graph_(graph),
        table_(table),
        executor_(graph, training_program(graph), capacity, kernels),
        summariser_(graph.summary() == nullptr ? nullptr : summariser(graph, kernels, true)) {}

  void load(const int* first_rows, const int* rows, int count) override {
    count_ = count;
    for (const ValueId input : graph_.inputs()) {
      table_.load(graph_, input, first_rows, rows, view(executor_, input, count));
    }
  }

  FloatView edit(ValueId input) override { return view(executor_, input, count_); }

  const float* forward(const int* sequence_rows, const WeightVector& weights,
                       WeightVector* gradient) override {
    weights_ = weights.read().data();
    gradient_ = gradient;
    if (summariser_) summarise(sequence_rows);
    executor_.forward(weights_, count_);
    return executor_.value(graph_.output());
  }

  float* seed() override { return executor_.gradient(graph_.output()); }

  void backward() override {
    float* dweights = gradient_->edit().data();
    executor_.backward(dweights);
    if (!summariser_ || executor_.gradient(graph_.summary()->y) == nullptr) return;
    const FloatView by_row = gradient_view(executor_, graph_.summary()->y, count_);
    Eigen::MatrixXf seeds = Eigen::MatrixXf::Zero(summary_of_.back() + 1, by_row.cols());
    for (int i = 0; i < count_; ++i) seeds.row(summary_of_[i]) += by_row.row(i);
    summariser_->backward(weights_, seeds, dweights);
  }

 private:
  void summarise(const int* rows) {
    std::vector<const Sequence*> distinct;
    summary_of_.resize(count_);
    for (int i = 0; i < count_; ++i) {
      const Sequence* sequence = table_.sequences.at(rows[i]).get();
      if (distinct.empty() || distinct.back() != sequence) distinct.push_back(sequence);
      summary_of_[i] = static_cast<int>(distinct.size()) - 1;
    }
    const Eigen::MatrixXf summaries = summariser_->forward(weights_, std::move(distinct));
    FloatView input = view(executor_, graph_.summary()->y, count_);
    for (int i = 0; i < count_; ++i) input.row(i) = summaries.row(summary_of_[i]);
  }

  const Graph& graph_;
  const Table& table_;
  Executor executor_;
  std::unique_ptr<Summariser> summariser_;
  int count_ = 0;
  const float* weights_ = nullptr;
  WeightVector* gradient_ = nullptr;
  std::vector<int> summary_of_;
};

}  // namespace

std::unique_ptr<TrainingTile> native_tile(const Graph& graph, const Table& table, int capacity,
                                          const Kernels& kernels) {
  return std::make_unique<NativeTile>(graph, table, capacity, kernels);
}

}  // namespace nsbi
