#include "train/tile.h"

#include "native/view.h"

namespace nsbi {
namespace {

Program training_program(const Graph& graph) {
  Program program{{}, {graph.output()}, true};
  if (graph.summary() != nullptr) program.differentiated_inputs = {graph.summary()->y};
  return program;
}

}  // namespace

TrainingTile::TrainingTile(const Graph& graph, int capacity, const Kernels& kernels)
    : summary_(graph.summary()),
      executor_(graph, training_program(graph), capacity, kernels),
      summariser_(summary_ == nullptr ? nullptr : summariser(graph, kernels, true)) {}

void TrainingTile::forward(const float* weights, const Table& table, const int* rows, int count) {
  if (summariser_) {
    std::vector<const Sequence*> distinct;
    summary_of_.resize(count);
    for (int i = 0; i < count; ++i) {
      const Sequence* sequence = table.sequences.at(rows[i]).get();
      if (distinct.empty() || distinct.back() != sequence) distinct.push_back(sequence);
      summary_of_[i] = static_cast<int>(distinct.size()) - 1;
    }
    const Eigen::MatrixXf summaries = summariser_->forward(weights, std::move(distinct));
    FloatView input = view(executor_, summary_->y, count);
    for (int i = 0; i < count; ++i) input.row(i) = summaries.row(summary_of_[i]);
  }
  executor_.forward(weights, count);
}

void TrainingTile::backward(const float* weights, float* dweights) {
  executor_.backward(dweights);
  if (!summariser_ || executor_.gradient(summary_->y) == nullptr) return;
  const auto count = static_cast<Eigen::Index>(summary_of_.size());
  const FloatView by_row = gradient_view(executor_, summary_->y, count);
  Eigen::MatrixXf seeds = Eigen::MatrixXf::Zero(summary_of_.back() + 1, by_row.cols());
  for (Eigen::Index i = 0; i < count; ++i) seeds.row(summary_of_[i]) += by_row.row(i);
  summariser_->backward(weights, seeds, dweights);
}

}  // namespace nsbi
