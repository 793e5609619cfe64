#pragma once

#include "graph/builder.h"

namespace nsbi {

// A network that reads a sequence of any length.
struct SummarySpec {
  enum Kind : std::uint8_t {
    kNone,
    kDeepSet,  // Zaheer et al. (2017): the mean of a perceptron over the elements
    kCnn,      // the mean of causal convolutions, whose spacing doubles with each layer
    kGru,      // Cho et al. (2014): the mean and the last of a recurrent state
  };
  Kind kind = kNone;
  std::vector<int> hidden = {};
  int features = 0;
  int kernel = 1;
};

// Adds the input "elements" of `columns` columns, and gives their summary.
ValueId summary(Builder& net, const SummarySpec& spec, int columns);

}  // namespace nsbi
