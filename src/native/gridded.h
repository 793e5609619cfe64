#pragma once

#include "native/summariser.h"

namespace nsbi {

// The summariser of a graph that takes patches of images.
std::unique_ptr<Summariser> gridded(const Graph& graph, const Node& summary, const Kernels& kernels,
                                    bool has_backward);

}  // namespace nsbi
