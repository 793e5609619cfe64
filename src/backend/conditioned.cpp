#include "backend/conditioned.h"

#include <algorithm>
#include <functional>

#include "native/view.h"

namespace nsbi {

Conditioned::Conditioned(const Network& network, int capacity, Backend backend, int context_inputs)
    : network_(network),
      contexts_(context_values(network.graph, context_inputs)),
      targets_(network.graph.inputs().begin() + context_inputs, network.graph.inputs().end()),
      frontier_(frontier(network.graph, contexts_)),
      per_context_(evaluator(network, {{}, frontier_}, capacity, backend)),
      per_row_(evaluator(network, {frontier_, {network.graph.output()}}, capacity, backend)) {}

void Conditioned::condition(const Matrix& contexts, const std::vector<int>& context_of) {
  load(*per_context_, contexts_, contexts);
  per_context_->forward(static_cast<int>(contexts.rows()));
  const bool is_one_each = contexts.rows() == static_cast<Index>(context_of.size()) &&
                           std::adjacent_find(context_of.begin(), context_of.end(),
                                              std::greater_equal<>()) == context_of.end();
  for (const ValueId value : frontier_) {
    const FloatView from = view(*per_context_, value, contexts.rows());
    FloatView to = view(*per_row_, value, static_cast<Index>(context_of.size()));
    for (Index j = 0; j < to.cols(); ++j) {
      if (contexts.rows() == 1) {
        to.col(j).setConstant(from(0, j));
      } else if (is_one_each) {
        to.col(j) = from.col(j);
      } else {
        for (Index i = 0; i < to.rows(); ++i) to(i, j) = from(context_of[i], j);
      }
    }
  }
}

Vector Conditioned::log_density(const Matrix& targets) {
  load(*per_row_, targets_, targets);
  per_row_->forward(static_cast<int>(targets.rows()));
  return view(*per_row_, network_.graph.output(), targets.rows()).cast<double>();
}

Matrix Conditioned::draw(int rows, Random& random) {
  if (schedule_.empty()) {
    schedule_ = inversion_schedule(network_.graph, frontier_, targets_, network_.graph.output());
  }
  per_row_->invert(schedule_, rows, random);
  return unload(*per_row_, targets_, rows);
}

}  // namespace nsbi
