#pragma once

#include "train/contrast.h"
#include "train/loss.h"
#include "train/tile.h"

namespace nsbi {

// The loss for parameters that come from proposals (APT): the atomic loss on the posterior over the
// prior. It cannot see mass where there are no atoms, so cases from the prior add their likelihood.
//
// After its inputs, a row of the table holds its context's whitened linear prediction, its target's
// log-Jacobian less its log-prior, and 1 if the target came from the prior.
constexpr int proposal_columns(int reals) { return reals + 2; }

// Loads each context with the targets of its group. A target is a residual from the prediction for
// its own context, so it is moved to the one that it now has.
void load_proposals(const Graph& graph, const Table& table, const Contrasts& pairs,
                    TrainingTile& tile);

// As Loss::add().
void add_proposal_loss(const Table& table, const Contrasts& pairs, const float* output, int atoms,
                       double share, float* seed, LossSums& sums);

}  // namespace nsbi
