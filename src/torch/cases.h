#pragma once

#include "torch/place.h"

namespace nsbi::torch {

std::unique_ptr<DeviceCases> cases(const Place& place, const HostCases& host);

}  // namespace nsbi::torch
