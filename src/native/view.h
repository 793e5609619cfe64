#pragma once

#include <Eigen/Core>

#include "graph/graph.h"

namespace nsbi {

using FloatView = Eigen::Map<Eigen::MatrixXf, Eigen::Unaligned, Eigen::OuterStride<>>;

// A Runner is an Executor or an Evaluator. This gives the first `rows` rows of one of its values.
template <class Runner>
FloatView view(Runner& executor, ValueId value, Eigen::Index rows) {
  return {executor.value(value), rows, executor.graph().width(value),
          Eigen::OuterStride<>(executor.stride())};
}

// The same of its gradient.
template <class Runner>
FloatView gradient_view(Runner& executor, ValueId value, Eigen::Index rows) {
  return {executor.gradient(value), rows, executor.graph().width(value),
          Eigen::OuterStride<>(executor.stride())};
}

// Fills `inputs` from consecutive columns of `values`.
template <class Runner>
void load(Runner& executor, const std::vector<ValueId>& inputs, const Eigen::MatrixXd& values) {
  Eigen::Index column = 0;
  for (const ValueId input : inputs) {
    FloatView to = view(executor, input, values.rows());
    to = values.middleCols(column, to.cols()).cast<float>();
    column += to.cols();
  }
}

// The first `rows` rows of some values, side by side.
template <class Runner>
Eigen::MatrixXd unload(Runner& executor, const std::vector<ValueId>& values, Eigen::Index rows) {
  Eigen::Index column = 0;
  for (const ValueId value : values) column += executor.graph().width(value);
  Eigen::MatrixXd joined(rows, column);
  column = 0;
  for (const ValueId value : values) {
    const FloatView from = view(executor, value, rows);
    joined.middleCols(column, from.cols()) = from.cast<double>();
    column += from.cols();
  }
  return joined;
}

}  // namespace nsbi
