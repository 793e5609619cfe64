#include "networks/flows.h"

#include <string>

#include "networks/made.h"
#include "networks/mlp.h"

namespace nsbi {
namespace {

// The odd columns and then the even ones, so that neighbours land in different halves.
std::vector<int> interleaving(int dim) {
  std::vector<int> sources(dim);
  for (int j = 0; j < dim; ++j) sources[j % 2 == 1 ? j / 2 : (dim + j) / 2] = j;
  return sources;
}

}  // namespace

ValueId flow(Builder& net, const DensitySpec& spec, ValueId target, ValueId features) {
  const int dim = net.width(target);
  ValueId z = target;
  ValueId log_det = kNoValue;
  const auto apply = [&](Bijection step) {
    z = step.y;
    log_det = net.add(log_det, step.log_det);
  };

  const bool couples =
      spec.family == Family::kAffineCoupling || spec.family == Family::kSplineCoupling;
  const bool all_splines = spec.family == Family::kNsf || spec.family == Family::kSplineCoupling;

  // Affine steps alone are slow to split a mode or sharpen an edge, and in one dimension they can
  // only give a Gaussian. So those flows have a spline for each margin.
  if (!all_splines) {
    apply(net.affine(z, head(net, "margins.affine", features, dim * kAffineParameters)));
    apply(net.spline(z, head(net, "margins.spline", features, dim * spline_parameters(spec.bins)),
                     spec.bins, spec.tail_bound));
  }
  const int steps = couples && dim > 1 ? 2 * spec.transforms : spec.transforms;
  for (int k = 1; k <= steps; ++k) {
    if (k > 1 && dim > 1) {
      const bool deals_again = couples && k % 2 == 1 && dim > 2;
      z = deals_again ? net.permute(z, interleaving(dim)) : net.reverse(z);
    }
    const std::string name = "transform" + std::to_string(k);
    const Made made(net, name, z, features, spec.hidden,
                    couples ? Masking::kCoupling : Masking::kAutoregressive);
    apply(net.affine(z, made.parameters(name + ".affine", kAffineParameters)));
    if (all_splines || (spec.family == Family::kMaf && k == (steps + 1) / 2)) {
      const ValueId knots = made.parameters(name + ".spline", spline_parameters(spec.bins));
      apply(net.spline(z, knots, spec.bins, spec.tail_bound));
    }
  }
  return net.add(log_det, net.normal(z));
}

}  // namespace nsbi
