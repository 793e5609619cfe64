#include "backend/differentiated.h"

#include "native/view.h"

namespace nsbi {

Differentiated::Differentiated(const Network& network, int capacity, const Kernels& kernels,
                               bool has_target)
    : network_(network),
      contexts_(context_values(
          network.graph, static_cast<int>(network.graph.inputs().size()) - (has_target ? 1 : 0))),
      targets_(has_target ? 1 : 0, network.graph.inputs().back()),
      frontier_(frontier(network.graph, contexts_)),
      per_context_(network.graph, {{}, frontier_, true, {contexts_.front()}}, capacity, kernels),
      per_row_(network.graph, {frontier_, {network.graph.output()}, true, network.graph.inputs()},
               capacity, kernels) {}

Vector Differentiated::forward(const Matrix& contexts, const std::vector<int>& counts,
                               const Matrix& targets) {
  counts_ = counts;
  load(per_context_, contexts_, contexts);
  per_context_.forward(network_.weights.data(), static_cast<int>(contexts.rows()));
  for (const ValueId value : frontier_) {
    const FloatView from = view(per_context_, value, contexts.rows());
    FloatView to = view(per_row_, value, targets.rows());
    if (from.rows() == to.rows()) {
      to = from;
      continue;
    }
    for (Index k = 0, row = 0; k < from.rows(); row += counts[k++]) {
      for (Index j = 0; j < to.cols(); ++j)
        to.col(j).segment(row, counts[k]).setConstant(from(k, j));
    }
  }
  load(per_row_, targets_, targets);
  per_row_.forward(network_.weights.data(), static_cast<int>(targets.rows()));
  return view(per_row_, network_.graph.output(), targets.rows()).cast<double>();
}

void Differentiated::backward(const Vector& seeds, Matrix& by_context, Matrix& by_target) {
  const Index rows = seeds.size();
  const auto contexts = static_cast<Index>(counts_.size());
  gradient_view(per_row_, network_.graph.output(), rows) = seeds.cast<float>();
  per_row_.backward(nullptr);
  for (const ValueId target : targets_) {
    by_target += gradient_view(per_row_, target, rows).cast<double>();
  }
  for (const ValueId value : frontier_) {
    FloatView to = gradient_view(per_context_, value, contexts);
    // A sequence's summary is data, and gets no gradient.
    if (per_row_.gradient(value) == nullptr) {
      to.setZero();
      continue;
    }
    const FloatView from = gradient_view(per_row_, value, rows);
    if (contexts == rows) {
      to = from;
      continue;
    }
    for (Index k = 0, row = 0; k < contexts; row += counts_[k++]) {
      to.row(k) = from.middleRows(row, counts_[k]).colwise().sum();
    }
  }
  per_context_.backward(nullptr);
  by_context += gradient_view(per_context_, contexts_.front(), contexts).cast<double>();
}

}  // namespace nsbi
