#include "train/tile.h"

namespace nsbi {
namespace {

Program training_program(const Graph& graph) {
  Program program{{}, {graph.output()}, true};
  for (const Node* summary : graph.summaries()) program.differentiated_inputs.push_back(summary->y);
  return program;
}

class NativeTile : public TrainingTile {
 public:
  NativeTile(const Graph& graph, const Table& table, int capacity, const Kernels& kernels)
      : graph_(graph), table_(table), executor_(graph, training_program(graph), capacity, kernels) {
    for (const Node* summary : graph.summaries()) {
      sources_.push_back({summary->y, summariser(graph, *summary, kernels, true), {}});
    }
  }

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
    for (std::size_t k = 0; k < sources_.size(); ++k) {
      summarise(sources_[k], table_.sequences.at(k), sequence_rows);
    }
    executor_.forward(weights_, count_);
    return executor_.value(graph_.output());
  }

  float* seed() override { return executor_.gradient(graph_.output()); }

  void backward() override {
    float* dweights = gradient_->edit().data();
    executor_.backward(dweights);
    for (const auto& [value, summariser, summary_of] : sources_) {
      if (executor_.gradient(value) == nullptr) continue;
      const FloatView by_row = gradient_view(executor_, value, count_);
      Eigen::MatrixXf seeds = Eigen::MatrixXf::Zero(summary_of.back() + 1, by_row.cols());
      for (int i = 0; i < count_; ++i) seeds.row(summary_of[i]) += by_row.row(i);
      summariser->backward(weights_, seeds, dweights);
    }
  }

 private:
  // One of the cases' sequences.
  struct Source {
    ValueId value;
    std::unique_ptr<Summariser> summariser;
    std::vector<int> summary_of;  // by row
  };

  void summarise(Source& source, const Table::Sequences& sequences, const int* rows) {
    std::vector<const Sequence*> distinct;
    source.summary_of.resize(count_);
    for (int i = 0; i < count_; ++i) {
      const Sequence* sequence = sequences.at(rows[i]).get();
      if (distinct.empty() || distinct.back() != sequence) distinct.push_back(sequence);
      source.summary_of[i] = static_cast<int>(distinct.size()) - 1;
    }
    const Eigen::MatrixXf summaries = source.summariser->forward(weights_, std::move(distinct));
    FloatView input = view(executor_, source.value, count_);
    for (int i = 0; i < count_; ++i) input.row(i) = summaries.row(source.summary_of[i]);
  }

  const Graph& graph_;
  const Table& table_;
  Executor executor_;
  std::vector<Source> sources_;
  int count_ = 0;
  const float* weights_ = nullptr;
  WeightVector* gradient_ = nullptr;
};

}  // namespace

std::unique_ptr<TrainingTile> native_tile(const Graph& graph, const Table& table, int capacity,
                                          const Kernels& kernels) {
  return std::make_unique<NativeTile>(graph, table, capacity, kernels);
}

}  // namespace nsbi
