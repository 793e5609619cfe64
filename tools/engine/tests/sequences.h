#pragma once

// Small summaries of each kind, and sequences for them to read.

#include <array>

#include "core/sequence.h"
#include "helpers.h"
#include "networks/summaries.h"

namespace nsbi {

constexpr std::array kSummaries{SummarySpec::kDeepSet, SummarySpec::kCnn, SummarySpec::kGru,
                                SummarySpec::kAttention, SummarySpec::kImage};

inline SummarySpec small_summary(SummarySpec::Kind kind, int width = 3) {
  const bool has_kernel = kind == SummarySpec::kCnn || kind == SummarySpec::kImage;
  return {kind, {width, width}, width - 1, has_kernel ? 3 : 1, 2};
}

// Of two columns. An image is as near to square as its pixels allow.
inline Sequence random_sequence(SummarySpec::Kind kind, Index elements, Random& random) {
  Index height = 0;
  for (Index side = 1; kind == SummarySpec::kImage && side * side <= elements; ++side) {
    if (elements % side == 0) height = side;
  }
  return Sequence(normal_matrix(elements, 2, random).cast<float>(), height);
}

}  // namespace nsbi
