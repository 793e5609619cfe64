#include "native/conditioned.h"

#include "native/view.h"

namespace nsbi {

Conditioned::Conditioned(const Network& network, int capacity, const Kernels& kernels)
    : network_(network),
      targets_(network.graph.inputs().begin() + 1, network.graph.inputs().end()),
      frontier_(frontier(network.graph, network.graph.inputs().front())),
      per_context_(network.graph, {{}, frontier_}, capacity, kernels),
      per_row_(network.graph, {frontier_, {network.graph.output()}}, capacity, kernels) {
  for (const ValueId target : targets_) target_width_ += network.graph.width(target);
}

void Conditioned::condition(const Matrix& contexts, const std::vector<int>& context_of) {
  view(per_context_, network_.graph.inputs().front(), contexts.rows()) = contexts.cast<float>();
  per_context_.forward(network_.weights.data(), static_cast<int>(contexts.rows()));
  for (const ValueId value : frontier_) {
    const FloatView from = view(per_context_, value, contexts.rows());
    FloatView to = view(per_row_, value, static_cast<Index>(context_of.size()));
    for (Index j = 0; j < to.cols(); ++j) {
      if (contexts.rows() == 1) {
        to.col(j).setConstant(from(0, j));
      } else {
        for (Index i = 0; i < to.rows(); ++i) to(i, j) = from(context_of[i], j);
      }
    }
  }
}

Vector Conditioned::log_density(const Matrix& targets) {
  Index column = 0;
  for (const ValueId target : targets_) {
    FloatView input = view(per_row_, target, targets.rows());
    input = targets.middleCols(column, input.cols()).cast<float>();
    column += input.cols();
  }
  per_row_.forward(network_.weights.data(), static_cast<int>(targets.rows()));
  return view(per_row_, network_.graph.output(), targets.rows()).cast<double>();
}

Matrix Conditioned::draw(int rows, Random& random) {
  if (schedule_.empty()) schedule_ = inversion_schedule(network_.graph, frontier_, targets_);
  per_row_.invert(schedule_, network_.weights.data(), rows, random);
  Matrix draws(rows, target_width_);
  Index column = 0;
  for (const ValueId target : targets_) {
    const FloatView input = view(per_row_, target, rows);
    draws.middleCols(column, input.cols()) = input.cast<double>();
    column += input.cols();
  }
  return draws;
}

}  // namespace nsbi
