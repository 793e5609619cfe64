#pragma once

#include "networks/density.h"

namespace nsbi {

// A mixture density network with full covariances (Bishop, 1994):
//
//   q(y | h) = sum_k softmax(a(h))_k Normal(y; mu_k(h), (U_k(h)' U_k(h))^-1),
//
// where U_k is upper triangular, and one linear layer gives a, mu and U.
// Shapes: `target` y is n x d, `features` h is n x hidden[0], and the result, log q, is n x 1.
ValueId mdn(Builder& net, const DensitySpec& spec, ValueId target, ValueId features);

}  // namespace nsbi
