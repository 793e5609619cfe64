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

  // Affine steps alone are slow to split a mode or sharpen an edge, and in one dimension they can
  // only give a Gaussian. So a MAF has a spline for each margin, and one in its middle step.
  if (spec.family == Family::kMaf) {
    apply(net.affine(z, head(net, "margins.affine", features, dim * kAffineParameters)));
    apply(net.spline(z, head(net, "margins.spline", features, dim * spline_parameters(spec.bins)),
                     spec.bins, spec.tail_bound));
  }

  for (int k = 1; k <= spec.transforms; ++k) {
    if (k > 1 && dim > 1) z = net.reverse(z);
    const std::string name = "transform" + std::to_string(k);
    const Made made(net, name, z, features, spec.hidden);
    apply(net.affine(z, made.parameters(name + ".affine", kAffineParameters)));
    if (spec.family == Family::kNsf || k == (spec.transforms + 1) / 2) {
      const ValueId knots = made.parameters(name + ".spline", spline_parameters(spec.bins));
      apply(net.spline(z, knots, spec.bins, spec.tail_bound));
    }
  }
  return net.add(log_det, net.normal(z));
}

}  // namespace nsbi
