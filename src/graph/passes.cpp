#include "graph/passes.h"

#include <algorithm>

#include "core/require.h"

namespace nsbi {
namespace {

std::vector<bool> membership(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<bool> is_member(graph.value_count());
  for (const ValueId value : values) is_member.at(value) = true;
  return is_member;
}

// How many leading columns a node can fill, of y if it runs forward and of x if it is inverted,
// when the first known[v] columns of each value v are known.
int reachable_columns(const Graph& graph, const Node& node, const std::vector<int>& known) {
  const int x_width = graph.width(node.x);
  const auto complete = [&](ValueId value) { return known[value] == graph.width(value); };
  switch (node.op) {
    case Op::kLinear: {
      const auto end = std::upper_bound(node.index.begin(), node.index.end(), known[node.x]);
      const auto columns = static_cast<int>(end - node.index.begin());
      return node.p == kNoValue ? columns : std::min(columns, known[node.p]);
    }
    case Op::kAdd:
    case Op::kMultiply:
      return std::min(known[node.x], known[node.p]);
    case Op::kPermute:
      return complete(node.y) ? x_width : 0;
    case Op::kAffine:
    case Op::kSpline:
      return std::min(known[node.y], known[node.p] / (graph.width(node.p) / x_width));
    case Op::kNormal:
      return x_width;
    case Op::kMixture:
    case Op::kCategorical:
      return complete(node.p) ? x_width : 0;
    default:
      return 0;
  }
}

}  // namespace

std::vector<const Node*> nodes_between(const Graph& graph, const std::vector<ValueId>& given,
                                       const std::vector<ValueId>& wanted) {
  const std::vector<bool> is_given = membership(graph, given);
  std::vector<bool> is_wanted = membership(graph, wanted);
  const auto missing = [&](ValueId v) { return v != kNoValue && is_wanted[v] && !is_given[v]; };

  std::vector<const Node*> nodes;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (is_source(node->op) || !(missing(node->y) || missing(node->log_det))) continue;
    nodes.push_back(&*node);
    is_wanted[node->x] = true;
    if (node->p != kNoValue) is_wanted[node->p] = true;
  }
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

std::vector<const Node*> path_to(const Graph& graph, const Node& summary) {
  std::vector<const Node*> path;
  for (ValueId value = summary.x; value != kNoValue; value = graph.node_of(value).x) {
    if (is_source(graph.node_of(value).op)) path.insert(path.begin(), &graph.node_of(value));
  }
  return path;
}

bool attends(const Graph& graph, const Node& summary) {
  const std::vector<const Node*> nodes = nodes_between(graph, {}, {summary.x});
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const Node* node) { return node->op == Op::kAttend; });
}

std::vector<ValueId> context_values(const Graph& graph, int count) {
  std::vector<ValueId> values(graph.inputs().begin(), graph.inputs().begin() + count);
  for (const Node* summary : graph.summaries()) values.push_back(summary->y);
  return values;
}

std::vector<ValueId> frontier(const Graph& graph, const std::vector<ValueId>& inputs) {
  std::vector<bool> is_inside = membership(graph, inputs);
  std::vector<ValueId> values;
  for (const Node& node : graph.nodes()) {
    if (is_source(node.op)) continue;
    if (is_inside[node.x] && (node.p == kNoValue || is_inside[node.p])) {
      is_inside[node.y] = true;
      if (node.log_det != kNoValue) is_inside[node.log_det] = true;
      continue;
    }
    for (const ValueId read : {node.x, node.p}) {
      if (read != kNoValue && is_inside[read]) values.push_back(read);
    }
  }
  if (is_inside[graph.output()]) values.push_back(graph.output());
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::vector<InverseStep> inversion_schedule(const Graph& graph, const std::vector<ValueId>& given,
                                            const std::vector<ValueId>& unknown, ValueId density) {
  std::vector<int> known(graph.value_count());
  for (const ValueId value : given) known[value] = graph.width(value);
  const std::vector<const Node*> nodes = nodes_between(graph, given, {density});

  std::vector<InverseStep> steps;
  for (bool progressed = true; progressed;) {
    progressed = false;
    for (const Node* node : nodes) {
      const bool is_inverse =
          node->op != Op::kLinear && node->op != Op::kAdd && node->op != Op::kMultiply;
      int& done = known[is_inverse ? node->x : node->y];
      const int reachable = reachable_columns(graph, *node, known);
      if (reachable <= done) continue;
      steps.push_back({node, is_inverse, done, reachable});
      done = reachable;
      progressed = true;
    }
  }
  for (const ValueId value : unknown) {
    require(known[value] == graph.width(value), "the model cannot be inverted");
  }
  return steps;
}

}  // namespace nsbi
