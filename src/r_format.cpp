#include "r_format.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>

#include "core/require.h"

namespace nsbi {
namespace {

using Rcpp::_;
using Rcpp::as;
using Rcpp::List;

// In the order of their enums.
constexpr std::array<const char*, kOpCount> kOpNames{
    "input",  "linear",  "add",         "multiply", "permute",   "affine",   "spline",
    "normal", "mixture", "categorical", "binned",   "bernoulli", "subtract", "elements",
    "lag",    "pool",    "scan",        "attend",   "patches"};
constexpr std::array<const char*, 5> kActivationNames{"identity", "relu", "silu", "sigmoid",
                                                      "tanh"};

template <class Enum, std::size_t kCount>
Enum parse(const std::array<const char*, kCount>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "a node has an unknown op or activation");
  return static_cast<Enum>(found - names.begin());
}

List graph_to_r(const Graph& graph) {
  List nodes;
  for (const Node& node : graph.nodes()) {
    nodes.push_back(
        List::create(_["op"] = kOpNames[static_cast<int>(node.op)], _["name"] = node.name,
                     _["x"] = node.x, _["p"] = node.p, _["index"] = node.index,
                     _["activation"] = kActivationNames[static_cast<int>(node.activation)],
                     _["count"] = node.count, _["bound"] = node.bound));
  }
  return nodes;
}

// A layer is one matrix with a column for each output: its weights, then its bias.
List weights_to_r(const Network& network) {
  List layers;
  for (const Node& node : network.graph.nodes()) {
    if (node.op != Op::kLinear) continue;
    const Index inputs = network.graph.width(node.x);
    const Index outputs = network.graph.width(node.y);
    const float* weights = network.weights.data() + node.weight_offset;
    Matrix layer(inputs + 1, outputs);
    layer << Eigen::MatrixXf::Map(weights, inputs, outputs).cast<double>(),
        Eigen::MatrixXf::Map(weights + inputs * outputs, 1, outputs).cast<double>();
    layers.push_back(matrix_to_r(layer), node.name);
  }
  return layers;
}

// Whether a value and all within it are bare lists, numbers, flags or text. The Stan export reads
// the same fields in R, where a classed number, such as a factor, could print as any text.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
bool is_plain(SEXP value, int depth = 4) {
  if (Rf_isObject(value) != FALSE) return false;
  if (TYPEOF(value) != VECSXP) return Rf_isVectorAtomic(value) != FALSE;
  for (R_xlen_t k = 0; k < Rf_xlength(value); ++k) {
    if (depth == 0 || !is_plain(VECTOR_ELT(value, k), depth - 1)) return false;
  }
  return true;
}

// The estimators read since R last collected garbage. Each entry holds its list, so that R gives
// that address to no other. It is never destroyed, because R may be gone by then.
using Recalled = std::map<SEXP, std::pair<List, std::shared_ptr<const Estimator>>>;
Recalled& recalled() {
  static auto& entries = *new Recalled();
  return entries;
}

// R finalizes a pointer that nothing refers to at its next collection.
void forget_at_next_collection() {
  const Rcpp::Shield<SEXP> unreferenced(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(unreferenced, [](SEXP /*pointer*/) { recalled().clear(); });
}

Network network_from_r(SEXP graph, SEXP weights_by_name) {
  require(is_plain(graph) && is_plain(weights_by_name), "a network is not plain data");
  const List nodes(graph);
  const List layers(weights_by_name);
  require(nodes.size() > 0, "a network has no nodes");
  Network network;
  for (const List fields : nodes) {
    Node node;
    node.op = parse<Op>(kOpNames, fields["op"]);
    node.name = as<std::string>(fields["name"]);
    node.x = fields["x"];
    node.p = fields["p"];
    node.index = as<std::vector<int>>(fields["index"]);
    node.activation = parse<Activation>(kActivationNames, fields["activation"]);
    node.count = fields["count"];
    node.bound = fields["bound"];
    require(std::isfinite(node.bound), "a node's bound is not finite");
    const Node& added = network.graph.add(std::move(node));
    if (added.op != Op::kLinear) continue;

    const Rcpp::NumericMatrix stored = layers[added.name];
    const Eigen::Map<const Matrix> layer = view_of(stored);
    const Index inputs = network.graph.width(added.x);
    const Index outputs = network.graph.width(added.y);
    require(layer.rows() == inputs + 1 && layer.cols() == outputs && layer.allFinite(),
            "a layer's weights have the wrong size or are not finite");
    network.weights.resize(network.graph.weight_buffer_size());
    float* weights = network.weights.data() + added.weight_offset;
    Eigen::MatrixXf::Map(weights, inputs, outputs) = layer.topRows(inputs).cast<float>();
    Eigen::MatrixXf::Map(weights + inputs * outputs, 1, outputs) = layer.row(inputs).cast<float>();
  }
  return network;
}

List domain_to_r(const Domain& domain) {
  List margins(domain.dim());
  for (Index j = 0; j < domain.dim(); ++j) {
    const auto& [interval, levels, simplex, whole, optional, ordered] = domain.margins()[j];
    margins[j] = List::create(_["lower"] = interval.lower, _["upper"] = interval.upper,
                              _["on_log_scale"] = interval.on_log_scale, _["edge"] = interval.edge,
                              _["levels"] = levels, _["simplex"] = simplex, _["whole"] = whole,
                              _["optional"] = optional, _["ordered"] = ordered);
  }
  return margins;
}

}  // namespace

Rcpp::NumericMatrix warps_to_r(const std::vector<Warp>& warps) {
  Matrix fields(warps.size(), 5);
  for (Index j = 0; j < fields.rows(); ++j) {
    const Warp& warp = warps[j];
    fields.row(j) << warp.center, warp.scale, warp.curved ? 1 : 0, warp.mean, warp.sd;
  }
  Rcpp::NumericMatrix matrix = matrix_to_r(fields);
  Rcpp::colnames(matrix) = Rcpp::CharacterVector{"center", "scale", "curved", "mean", "sd"};
  return matrix;
}

Domain domain_from_r(const List& margins) {
  std::vector<Margin> parsed;
  for (const List margin : margins) {
    const auto flag = [&](const char* name) {
      return margin.containsElementNamed(name) && as<bool>(margin[name]);
    };
    parsed.push_back({{margin["lower"], margin["upper"], margin["on_log_scale"], margin["edge"]},
                      as<std::vector<double>>(margin["levels"]),
                      margin["simplex"],
                      margin["whole"],
                      flag("optional"),
                      flag("ordered")});
    const Margin& added = parsed.back();
    require(added.interval.lower <= added.interval.upper &&
                std::is_sorted(added.levels.begin(), added.levels.end()) &&
                std::all_of(added.levels.begin(), added.levels.end(),
                            [](double level) { return std::isfinite(level); }),
            "a margin's bounds or levels are out of order");
    require(!added.ordered || added.whole == added.levels.empty(),
            "an ordered margin has neither levels nor whole numbers, or both");
  }
  return Domain(std::move(parsed));
}

std::vector<Warp> warps_from_r(const Rcpp::NumericMatrix& matrix) {
  require(matrix.ncol() == 5, "a warp does not have five fields");
  std::vector<Warp> warps(matrix.nrow());
  for (int j = 0; j < matrix.nrow(); ++j) {
    warps[j] = {matrix(j, 0), matrix(j, 1), matrix(j, 2) != 0, matrix(j, 3), matrix(j, 4)};
    require(!view_of(matrix).row(j).hasNaN() && warps[j].scale > 0 && warps[j].sd > 0,
            "a warp is not increasing");
  }
  return warps;
}

List estimator_to_r(const Estimator& estimator) {
  const Encoder& encoder = estimator.encoder;
  List transforms = List::create(_["domain"] = domain_to_r(encoder.domain),
                                 _["target_warps"] = warps_to_r(encoder.target_warps),
                                 _["count_warps"] = warps_to_r(encoder.count_warps),
                                 _["context_warps"] = warps_to_r(encoder.context_warps),
                                 _["coefficients"] = matrix_to_r(encoder.linear.coefficients),
                                 _["intercept"] = matrix_to_r(encoder.linear.intercept),
                                 _["cholesky"] = matrix_to_r(encoder.linear.cholesky));
  List sources;
  for (const ElementFormat& format : encoder.elements) {
    sources.push_back(
        List::create(_["warps"] = warps_to_r(format.warps), _["is_ordered"] = format.is_ordered,
                     _["has_gaps"] = format.has_gaps, _["is_image"] = format.is_image,
                     _["time"] = format.time, _["usual_interval"] = format.usual_interval));
  }
  if (sources.size() > 0) transforms["sources"] = sources;
  List members;
  for (const auto& [network, share] : estimator.members) {
    members.push_back(List::create(_["graph"] = graph_to_r(network.graph),
                                   _["weights"] = weights_to_r(network), _["share"] = share));
  }
  if (members.size() > 1) return List::create(_["transforms"] = transforms, _["members"] = members);
  const auto sole = [&](const char* name) {
    return members.size() == 1 ? as<List>(as<List>(members[0])[name]) : List();
  };
  return List::create(_["transforms"] = transforms, _["graph"] = sole("graph"),
                      _["weights"] = sole("weights"));
}

Estimator estimator_from_r(const List& list) {
  const List transforms = list["transforms"];
  require(is_plain(transforms), "the transforms are not plain data");
  const auto matrix = [&](const char* name) {
    Matrix values = view_of(transforms[name]);
    require(!values.hasNaN(), "the regression has a missing value");
    return values;
  };
  const Matrix intercept = matrix("intercept");
  Estimator estimator{{domain_from_r(transforms["domain"]),
                       warps_from_r(transforms["target_warps"]),
                       warps_from_r(transforms["count_warps"]),
                       warps_from_r(transforms["context_warps"]),
                       {matrix("coefficients"), Vector::Map(intercept.data(), intercept.size()),
                        matrix("cholesky")}},
                      {}};
  std::vector<ElementFormat>& formats = estimator.encoder.elements;
  // Formats 2 to 4 have at most one sequence, which is a set or a series.
  if (transforms.containsElementNamed("elements")) {
    const List own = transforms["elements"];
    formats.push_back({warps_from_r(own["warps"]), own["is_ordered"], own["has_gaps"]});
  }
  if (transforms.containsElementNamed("sources")) {
    for (const List own : as<List>(transforms["sources"])) {
      formats.push_back({warps_from_r(own["warps"]), own["is_ordered"], own["has_gaps"],
                         own["is_image"], own["time"], own["usual_interval"]});
    }
  }
  if (list.containsElementNamed("members")) {
    for (const List member : as<List>(list["members"])) {
      require(is_plain(member["share"]), "a network's share is not a plain number");
      estimator.members.push_back(
          {network_from_r(member["graph"], member["weights"]), member["share"]});
    }
    require(!estimator.members.empty(), "an ensemble has no members");
  } else if (as<List>(list["graph"]).size() > 0) {
    estimator.members.push_back({network_from_r(list["graph"], list["weights"])});
  }
  estimator.check();
  return estimator;
}

std::shared_ptr<const Estimator> recall_estimator(const List& list) {
  if (const auto found = recalled().find(list); found != recalled().end()) {
    return found->second.second;
  }
  auto estimator = std::make_shared<const Estimator>(estimator_from_r(list));
  if (recalled().empty()) forget_at_next_collection();
  MARK_NOT_MUTABLE(list);
  recalled().emplace(list, std::pair(list, estimator));
  return estimator;
}

}  // namespace nsbi
