#pragma once

// A sequence is a set, a series or an image, with one element a row. An image has a `height`, and
// its pixels go down the columns.

#include <utility>
#include <vector>

#include "core/matrix.h"

namespace nsbi {

// In the user's units. NaN is a missing value, and no column is missing throughout.
struct SequenceView : Eigen::Map<const Matrix> {
  SequenceView(const double* values, Index rows, Index columns, Index image_height = 0)
      : Map(values, rows, columns), height(image_height) {}
  Index height;
};

// The first sequence of every case, then any second of every case, and so on.
using Sequences = std::vector<SequenceView>;

// As a network reads it.
struct Sequence : Eigen::MatrixXf {
  explicit Sequence(Eigen::MatrixXf values = {}, Index image_height = 0)
      : Eigen::MatrixXf(std::move(values)), height(image_height) {}
  Index height;
};

}  // namespace nsbi
