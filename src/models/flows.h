#pragma once

#include "models/density.h"

namespace nsbi {

// The log-density of `target` under a flow onto a standard normal.
//
// MAF (Papamakarios et al., 2017): affine steps, with two splines. NSF (Durkan et al., 2019): each
// affine step is followed by a spline. The columns are reversed between steps. Coupling (Dinh et
// al., 2017): each transform is two steps, in which the halves of the columns take turns.
ValueId flow(Builder& net, const DensitySpec& spec, ValueId target, ValueId features);

}  // namespace nsbi
