#pragma once

#include <Eigen/Core>

#include "native/executor.h"

namespace nsbi {

using FloatView = Eigen::Map<Eigen::MatrixXf, Eigen::Unaligned, Eigen::OuterStride<>>;

// The first `rows` rows of one of an executor's values.
inline FloatView view(Executor& executor, ValueId value, Eigen::Index rows) {
  return {executor.value(value), rows, executor.graph().width(value),
          Eigen::OuterStride<>(executor.stride())};
}

}  // namespace nsbi
