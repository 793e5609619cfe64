#pragma once

#include "sample/target.h"

namespace nsbi {

struct ChainSettings {
  bool use_nuts = false;
  int chains = 0;
  int warmup = 0;
  int thin = 1;   // 0 chooses it, so that the draws are nearly independent
  int draws = 0;  // for each chain
  double width = 0;
  int max_steps = 0;
  bool start_at_prior = false;
  bool settles = false;  // as smc() takes it, for the sake of the evidence
};

struct ChainDraws {
  Matrix theta;  // chain after chain
  int divergences = 0;
  std::int64_t evaluations = 0;
  double autocorrelation = 0;  // between a chain's neighbouring draws
  double log_evidence = 0;     // as smc() estimates it
};

// Samples the target by MCMC. SMC from `prior_draws` first finds the modes, their shape and the
// starting points. Each iteration is then a few jumps between modes, and one local transition.
// `on_progress` gets the iterations done so far, over all chains.
ChainDraws run_chains(Target& target, const Matrix& prior_draws, const ChainSettings& settings,
                      Random random, const std::function<void(double)>& on_progress = {});

}  // namespace nsbi
