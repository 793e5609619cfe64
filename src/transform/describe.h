#pragma once

// Ready-made summaries of sequences. A network starts from a regression on them, so they give it in
// closed form what it would take many simulations to learn. Saved fits depend on their meaning.

#include "core/sequence.h"

namespace nsbi {

struct Spread {
  double mean;
  double sd;  // 0 if the values differ only by rounding
  double missing;
};
Spread spread_of(const Eigen::Ref<const Vector>& column);

// The rows in order of one column.
Matrix in_order_of(const MatrixView& rows, Index column);

// Each gives a row for each sequence, which for an empty one is NaN but for its length.

// The log of the length, and each column's mean, sd, share of missing values and first `lags`
// partial autocorrelations. An empty sequence counts as half an element.
Matrix describe(const Sequences& sequences, int lags);

// For each column: its median, its spread between the quartiles, and seven more quantiles
// in that unit. Then for a series the first four partial autocorrelations of its distance from the
// median. Or, given a column of times, three figures of its steps and their intervals.
Matrix describe_details(const Sequences& sequences, bool is_ordered, Index time);

// The logs of the height and the width. For each channel: its mean, sd, share of missing pixels,
// skewness and kurtosis, and the log mean squares of fifteen differences between its pixels.
Matrix describe_images(const Sequences& images);

}  // namespace nsbi
