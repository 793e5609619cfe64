#pragma once

#include "networks/density.h"

namespace nsbi {

// A normalising flow, which maps y to a standard normal z in invertible steps f_k:
//
//   log q(y | h) = log Normal(z; 0, I) + sum_k log |det df_k|,   z = f_K(... f_1(y)).
//
// Each step moves column j by an affine map, (y_j - shift) / scale, and perhaps then by a
// rational-quadratic spline. Their parameters come from h and other columns (made.h).
//
// - MAF (Papamakarios et al., 2017): column j sees those before it, and the order is reversed
//   between steps. There are two splines: one on each margin at the start, and one halfway.
// - NSF (Durkan et al., 2019): the same, with a spline in every step.
// - Coupling (Dinh et al., 2017): a transform is two steps, in which the halves take turns.
//
// Shapes: `target` y is n x d, `features` h is n x hidden[0], and the result, log q, is n x 1.
ValueId flow(Builder& net, const DensitySpec& spec, ValueId target, ValueId features);

}  // namespace nsbi
