#pragma once

#include "backend/device.h"
#include "core/runtime.h"
#include "native/summariser.h"

namespace nsbi {

// What a device needs to take cases to the value `wanted`. It has the sequences, and no table yet.
HostCases host_cases(const Graph& graph, ValueId wanted,
                     const std::vector<const Sequence*>& sequences);

// A row for each sequence, on either executor.
Eigen::MatrixXf summaries_of(const Network& network, const std::vector<const Sequence*>& sequences,
                             Backend backend);

}  // namespace nsbi
