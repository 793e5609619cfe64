#pragma once

#include "core/team.h"
#include "kernels/kernels.h"

namespace nsbi {

class Device;

// What runs a graph: LibTorch if there is a device, and otherwise the native kernels.
struct Backend {
  Backend(const Kernels& native, Device* torch = nullptr) : kernels(native), device(torch) {}

  const Kernels& kernels;
  Device* device;
};

// What an engine call runs on. A device has threads of its own, so its team has only one.
struct Runtime : Backend {
  Team& team;
};

}  // namespace nsbi
