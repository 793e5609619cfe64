#include "graph/builder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace nsbi {
namespace {

// A flow's steps multiply their scales, while a mixture has only one.
constexpr double kAffineLogScaleBound = 5;
constexpr double kMixtureLogScaleBound = 15;

Node node_of(Op op, ValueId x, ValueId p) {
  Node node;
  node.op = op;
  node.x = x;
  node.p = p;
  return node;
}

}  // namespace

const Node& Builder::append(Op op, ValueId x, ValueId p, int count, double bound) {
  Node node = node_of(op, x, p);
  node.count = count;
  node.bound = static_cast<float>(bound);
  return network_.graph.add(std::move(node));
}

std::vector<int> Builder::dense(ValueId x, int outputs) const {
  std::vector<int> reach(outputs, width(x));
  return reach;
}

ValueId Builder::source(Op op, const std::string& name, int width) {
  Node node = node_of(op, kNoValue, kNoValue);
  node.name = name;
  node.count = width;
  return network_.graph.add(std::move(node)).y;
}

ValueId Builder::input(const std::string& name, int width) {
  return source(Op::kInput, name, width);
}

ValueId Builder::elements(const std::string& name, int width) {
  return source(Op::kElements, name, width);
}

ValueId Builder::linear(const std::string& name, ValueId x, const Layer& layer) {
  Node node = node_of(Op::kLinear, x, layer.addend);
  node.name = name;
  node.index = layer.reach;
  node.activation = layer.activation;
  const ValueId y = network_.graph.add(std::move(node)).y;

  if (!has_weights_) {
    network_.weights.resize(layer.reach.size());  // for last_biases()
    return y;
  }

  const auto draw = [&](int inputs) {
    const double limit = layer.gain / std::sqrt(std::max(inputs, 1));
    return static_cast<float>(limit * (2 * random_.uniform() - 1));
  };
  for (const int reach : layer.reach) {
    for (int i = 0; i < width(x); ++i) network_.weights.push_back(i < reach ? draw(reach) : 0);
  }
  for (const int reach : layer.reach) network_.weights.push_back(draw(reach));
  return y;
}

float* Builder::last_biases() {
  return network_.weights.data() + network_.weights.size() - width(network_.graph.output());
}

ValueId Builder::add(ValueId a, ValueId b) {
  if (a == kNoValue) return b;
  return b == kNoValue ? a : append(Op::kAdd, a, b).y;
}

ValueId Builder::subtract(ValueId a, ValueId b) { return append(Op::kSubtract, a, b).y; }

ValueId Builder::multiply(ValueId a, ValueId b) { return append(Op::kMultiply, a, b).y; }

ValueId Builder::permute(ValueId x, std::vector<int> sources) {
  Node node = node_of(Op::kPermute, x, kNoValue);
  node.index = std::move(sources);
  return network_.graph.add(std::move(node)).y;
}

ValueId Builder::reverse(ValueId x) {
  std::vector<int> sources(width(x));
  std::iota(sources.rbegin(), sources.rend(), 0);
  return permute(x, std::move(sources));
}

Bijection Builder::affine(ValueId x, ValueId parameters) {
  const Node& node = append(Op::kAffine, x, parameters, 0, kAffineLogScaleBound);
  return {node.y, node.log_det};
}

Bijection Builder::spline(ValueId x, ValueId parameters, int bins, double bound) {
  const Node& node = append(Op::kSpline, x, parameters, bins, bound);
  return {node.y, node.log_det};
}

ValueId Builder::normal(ValueId x) { return append(Op::kNormal, x, kNoValue).y; }

ValueId Builder::mixture(ValueId x, ValueId parameters, int components) {
  return append(Op::kMixture, x, parameters, components, kMixtureLogScaleBound).y;
}

ValueId Builder::categorical(ValueId one_hot, ValueId logits) {
  return append(Op::kCategorical, one_hot, logits).y;
}

ValueId Builder::binned(ValueId bin, ValueId parameters, int components) {
  return append(Op::kBinned, bin, parameters, components, kMixtureLogScaleBound).y;
}

ValueId Builder::bernoulli(ValueId outcome, ValueId logit) {
  return append(Op::kBernoulli, outcome, logit).y;
}

ValueId Builder::lag(ValueId x, int elements) { return append(Op::kLag, x, kNoValue, elements).y; }

ValueId Builder::attend(ValueId places, ValueId values) {
  return append(Op::kAttend, places, values, width(places) / kHeadPlaces).y;
}

ValueId Builder::patches(ValueId x, int side) { return append(Op::kPatches, x, kNoValue, side).y; }

ValueId Builder::pool(ValueId x, int lead) { return append(Op::kPool, x, kNoValue, lead).y; }

ValueId Builder::scan(ValueId next, ValueId state) { return append(Op::kScan, next, state).y; }

Network Builder::finish() {
  network_.weights.resize(has_weights_ ? network_.graph.weight_buffer_size() : 0);
  return std::move(network_);
}

}  // namespace nsbi
