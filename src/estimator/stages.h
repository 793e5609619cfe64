#pragma once

#include "estimator/cases.h"
#include "train/trainer.h"

namespace nsbi {

struct Trained {
  History history;  // in the user's units
  // Whether it stopped early for a reason other than overfitting: its loss stalled, or spiked.
  bool has_faltered = false;
};

// Trains one network through its stages. The rows of `data` from `real_rows` on are emulated.
Trained train_in_stages(Network& network, const EncodedCases& data, Index real_rows,
                        const Split& split, const TrainSettings& training,
                        const Objective& objective, Random random, Runtime runtime, Hooks hooks);

// The settings for another try after a run has faltered.
TrainSettings more_cautious(TrainSettings training);

}  // namespace nsbi
