#pragma once

#include "core/team.h"
#include "kernels/kernels.h"

namespace nsbi {

// What an engine call runs on.
struct Runtime {
  const Kernels& kernels;
  Team& team;
};

}  // namespace nsbi
