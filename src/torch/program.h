#pragma once

#include "torch/vector.h"

namespace nsbi::torch {

std::unique_ptr<DeviceProgram> program(const Place& place, const Operations& nodes,
                                       const std::vector<ValueId>& differentiated,
                                       const Vector& weights);

}  // namespace nsbi::torch
