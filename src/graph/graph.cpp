#include "graph/graph.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "core/require.h"

namespace nsbi {
namespace {

constexpr int kMaxWidth = 1 << 22;
constexpr int kMaxLag = 1 << 12;
constexpr int kMaxPatch = 15;
constexpr int kMaxMixtureDim = 1 << 11;

bool is_permutation_of_columns(const std::vector<int>& index, int width) {
  std::vector<int> columns(width);
  std::iota(columns.begin(), columns.end(), 0);
  return std::is_permutation(index.begin(), index.end(), columns.begin(), columns.end());
}

}  // namespace

int Graph::width(ValueId value) const {
  require(value >= 0 && value < value_count(), "a node reads a value that does not precede it");
  return widths_[value];
}

int Graph::output_width(const Node& node) const {
  if (node.op == Op::kInput || node.op == Op::kElements) {
    require(node.x == kNoValue && node.p == kNoValue, "an input reads another value");
    return node.count;
  }
  const int x_width = width(node.x);
  const std::int64_t p_width = node.p == kNoValue ? 0 : width(node.p);
  require(node.x != node.p, "a node reads one value twice");
  require(node.p == kNoValue || is_by_element_[node.x] == is_by_element_[node.p],
          "a node mixes cases and their elements");
  const auto takes = [&](std::int64_t blocks, int block_width) {
    require(p_width == blocks * block_width, "a node has the wrong number of parameters");
  };

  switch (node.op) {
    case Op::kLinear: {
      const std::vector<int>& reach = node.index;
      require(!reach.empty() && std::is_sorted(reach.begin(), reach.end()) && reach.front() >= 0 &&
                  reach.back() <= x_width,
              "a layer's mask is not a staircase within its inputs");
      takes(node.p == kNoValue ? 0 : 1, static_cast<int>(reach.size()));
      return static_cast<int>(reach.size());
    }
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kMultiply:
      takes(1, x_width);
      return x_width;
    case Op::kPermute:
      require(is_permutation_of_columns(node.index, x_width), "a permutation misses a column");
      takes(0, 0);
      return x_width;
    case Op::kAffine:
      require(node.bound > 0, "a log-scale's bound is not positive");
      takes(x_width, kAffineParameters);
      return x_width;
    case Op::kSpline:
      require(node.bound > 0 && node.count > 0 && node.count <= kMaxSplineBins,
              "a spline's bound or number of bins is out of range");
      takes(x_width, spline_parameters(node.count));
      return x_width;
    case Op::kMixture:
      require(node.bound > 0 && node.count > 0 && x_width <= kMaxMixtureDim,
              "a mixture's bound or size is out of range");
      takes(node.count, mixture_parameters(x_width));
      return 1;
    case Op::kBinned:
      require(node.bound > 0 && node.count > 0 && x_width == kBinColumns,
              "a binned mixture's bound or size is out of range");
      takes(node.count, kBinnedParameters);
      return 1;
    case Op::kBernoulli:
      require(x_width == 1, "a Bernoulli value has several columns");
      [[fallthrough]];
    case Op::kCategorical:
      takes(1, x_width);
      return 1;
    case Op::kLag:
    case Op::kPool:
      require(is_by_element_[node.x] && node.count >= 0 && node.count <= kMaxLag,
              "a lag is out of range, or not of a sequence");
      takes(0, 0);
      return x_width;
    case Op::kScan:
      require(is_by_element_[node.x] && std::count(sources_.begin(), sources_.end(), node.p) == 1,
              "a scan has no state");
      takes(1, x_width);
      return 2 * x_width;
    case Op::kAttend:
      require(is_by_element_[node.x] && x_width == std::int64_t{node.count} * kHeadPlaces,
              "attention has the wrong number of places, or is not over a sequence");
      takes(node.count, kHeadValues);
      return node.count * kHeadOutputs;
    case Op::kPatches:
      require(is_by_element_[node.x] && node.count > 0 && node.count <= kMaxPatch,
              "a patch is out of range, or not of an image");
      takes(0, 0);
      return node.count * node.count * x_width;
    default:
      takes(0, 0);
      return 1;
  }
}

const Node& Graph::add(Node node) {
  const int y_width = output_width(node);
  require(y_width > 0 && y_width <= kMaxWidth, "a node's width is out of range");
  node.y = value_count();
  node.x_width = node.x == kNoValue ? 0 : width(node.x);
  node.y_width = y_width;
  widths_.push_back(y_width);
  node.log_det = kNoValue;
  if (node.op == Op::kAffine || node.op == Op::kSpline) {
    node.log_det = value_count();
    widths_.push_back(1);
  }
  is_by_element_.resize(widths_.size(), node.x == kNoValue
                                            ? node.op == Op::kElements
                                            : is_by_element_[node.x] && !is_summary(node.op));
  if (node.op == Op::kInput) inputs_.push_back(node.y);
  if (is_source(node.op)) sources_.push_back(node.y);
  node_of_.resize(widths_.size(), nodes_.size());
  node.weight_offset = weight_count_;
  if (node.op == Op::kLinear) weight_count_ += matrix_size(node) + y_width;
  nodes_.push_back(std::move(node));
  return nodes_.back();
}

std::vector<const Node*> Graph::summaries() const {
  std::vector<const Node*> found;
  for (const ValueId source : sources_) {
    if (is_summary(node_of(source).op)) found.push_back(&node_of(source));
  }
  return found;
}

std::size_t Graph::matrix_size(const Node& linear) const {
  return linear.index.size() * static_cast<std::size_t>(width(linear.x));
}

std::size_t Graph::weight_buffer_size() const {
  return round_up<std::size_t>(weight_count_ + 4, 32);
}

}  // namespace nsbi
