#pragma once

#include "transform/warp.h"

namespace nsbi {

// Sets or series in the user's units, with one element a row. NaN is a missing value, and no column
// is missing throughout.
using Sequences = std::vector<Eigen::Map<const Matrix>>;

// For each sequence: the log of its length, and each column's mean, sd, share of missing values
// and first `lags` partial autocorrelations.
Matrix describe(const Sequences& sequences, int lags);

// How a network sees an element. Each value comes twice: warped, and standardised within its own
// sequence, which shows the shape of a sequence whatever its level and spread.
struct ElementFormat {
  std::vector<Warp> warps = {};  // none where there are no sequences
  bool is_ordered = false;       // adds two columns for the position
  bool has_gaps = false;         // adds a column for each, which is 1 where it is missing

  int width() const {
    return static_cast<int>(warps.size()) * (has_gaps ? 3 : 2) + (is_ordered ? 2 : 0);
  }
  Eigen::MatrixXf encode(const MatrixView& sequence) const;
};

ElementFormat choose_element_format(const Sequences& sequences, bool is_ordered, bool standardize);

}  // namespace nsbi
