#pragma once

#include "train/trainer.h"

namespace nsbi {

// Times a few training steps on `device` and on `native`, and tells whether the device won. No rule
// of thumb would hold for all cards, processors and networks.
bool is_device_faster(const Network& network, const Table& table, const Split& split,
                      const TrainSettings& settings, const Objective& objective, Runtime device,
                      Runtime native);

}  // namespace nsbi
