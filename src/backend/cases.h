#pragma once

#include "backend/device.h"
#include "core/runtime.h"
#include "native/summariser.h"

namespace nsbi {

// What a device needs to take cases to the value `wanted`. It has no table and no summaries yet.
HostCases host_cases(const Graph& graph, ValueId wanted);
HostSummary host_summary(const Graph& graph, const Node& summary,
                         const std::vector<const Sequence*>& sequences);

// A network's summaries side by side, with a row for each case, on either executor. `sources` has
// the sequences of each summary.
Eigen::MatrixXf summaries_of(const Network& network,
                             const std::vector<std::vector<const Sequence*>>& sources,
                             Backend backend);

}  // namespace nsbi
