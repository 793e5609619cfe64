#pragma once

#include "multilevel/design.h"

namespace nsbi {

struct MultilevelSettings {
  int chains;  // for each likelihood
  int warmup;  // for each chain, as are the draws
  int draws;
};

// Samples a design's posterior under each of some likelihoods, by NUTS in the coordinates of a
// Whitening. The draws are those of Joint::values(). `on_progress` runs on the calling thread, and
// gets the iterations done so far. Throws NoLikelihood if no start gives the data any.
std::vector<ChainDraws> sample_multilevel(const Design& design,
                                          const std::vector<Model>& likelihoods,
                                          const MultilevelSettings& settings, Random random,
                                          Runtime runtime,
                                          const std::function<void(double)>& on_progress = {});

}  // namespace nsbi
