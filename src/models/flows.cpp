#include "models/flows.h"

#include <string>

#include "models/made.h"
#include "models/mlp.h"

namespace nsbi {

ValueId flow(Builder& net, const DensitySpec& spec, ValueId target, ValueId features) {
  const int dim = net.width(target);
  ValueId z = target;
  ValueId log_det = kNoValue;
  const auto apply = [&](Bijection step) {
    z = step.y;
    log_det = net.add(log_det, step.log_det);
  };

  if (tune("MARGIN", 1) > 0 && spec.family == Family::kMaf) {
    apply(net.affine(z, head(net, "margins.affine", features, dim * kAffineParameters)));
    apply(net.spline(z, head(net, "margins.spline", features, dim * spline_parameters(spec.bins)),
                     spec.bins, spec.tail_bound));
  }

  // In one dimension, affine steps could only ever give a Gaussian.
  const bool has_splines = spec.family == Family::kNsf || dim == 1;
  for (int k = 1; k <= spec.transforms; ++k) {
    if (k > 1) z = net.reverse(z);
    const std::string name = "transform" + std::to_string(k);
    const Made made(net, name, z, features, spec.hidden);
    apply(net.affine(z, made.parameters(name + ".affine", kAffineParameters)));
    if (has_splines || tune("SPLINEAT", 0) == k) {
      const ValueId knots = made.parameters(name + ".spline", spline_parameters(spec.bins));
      apply(net.spline(z, knots, spec.bins, spec.tail_bound));
    }
  }
  return net.add(log_det, net.normal(z));
}

}  // namespace nsbi
