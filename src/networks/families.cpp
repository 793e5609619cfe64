#include "networks/families.h"

#include <algorithm>
#include <array>

#include "core/require.h"
#include "networks/field.h"
#include "networks/flows.h"
#include "networks/mdn.h"
#include "networks/ratio.h"

namespace nsbi {
namespace {

struct Entry {
  const char* name;
  Family family;
  ContinuousDensity density;
};

constexpr std::array kFamilies{Entry{"maf", Family::kMaf, flow},
                               Entry{"nsf", Family::kNsf, flow},
                               Entry{"affine_coupling", Family::kAffineCoupling, flow},
                               Entry{"spline_coupling", Family::kSplineCoupling, flow},
                               Entry{"mdn", Family::kMdn, mdn},
                               Entry{"flow_matching", Family::kField, field},
                               Entry{"score", Family::kField, field},
                               Entry{"resnet", Family::kResidualRatio, nullptr},
                               Entry{"mlp", Family::kPlainRatio, nullptr},
                               Entry{"linear", Family::kQuadraticRatio, nullptr}};

template <class Predicate>
const Entry& entry_where(Predicate matches) {
  const auto found = std::find_if(kFamilies.begin(), kFamilies.end(), matches);
  require(found != kFamilies.end(), "a network's family is unknown");
  return *found;
}

}  // namespace

Family family_named(const std::string& name) {
  return entry_where([&](const Entry& entry) { return entry.name == name; }).family;
}

ContinuousDensity density_of(Family family) {
  return entry_where([&](const Entry& entry) { return entry.family == family; }).density;
}

Network new_network(const DensitySpec& spec, const DensityShape& shape,
                    std::optional<Random> random) {
  require(!spec.hidden.empty(), "a network has no hidden layer");
  return (is_ratio(spec.family) ? ratio_network : conditional_density)(spec, shape, random);
}

double count_weights(const DensitySpec& spec, const DensityShape& shape) {
  const Graph graph = new_network(spec, shape, std::nullopt).graph;
  double count = 0;
  for (const Node& node : graph.nodes()) {
    if (node.op == Op::kLinear) count += (node.x_width + 1.0) * node.y_width;
  }
  return count;
}

}  // namespace nsbi
