#pragma once

#include "core/sequence.h"
#include "transform/warp.h"

namespace nsbi {

// How a network sees an element. Each value comes twice: warped, and standardised within its own
// sequence, which shows the shape of a sequence whatever its level and spread. An empty sequence is
// one element of zeros.
struct ElementFormat {
  std::vector<Warp> warps = {};
  bool is_ordered = false;  // adds two columns for the position
  bool has_gaps = false;    // adds a column for each, which is 1 where it is missing
  bool is_image = false;    // images are large, so their values come once
  // A column of times, or -1. Elements then go in order of time, and each also gets the one before
  // it, its steps from that over the root of the time between, and the log of that time.
  int time = -1;
  double usual_interval = 1;

  int width() const {
    const auto columns = static_cast<int>(warps.size());
    return columns * ((is_image ? 1 : 2) + (has_gaps ? 1 : 0)) + (is_ordered ? 2 : 0) +
           (time >= 0 ? 2 * columns + 2 : 0);
  }
  Sequence encode(const SequenceView& sequence) const;
};

// Fills in the warps, the gaps and the usual interval of `format`.
ElementFormat choose_element_format(const Sequences& sequences, ElementFormat format,
                                    bool standardize);

}  // namespace nsbi
