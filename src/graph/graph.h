#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "graph/op.h"

namespace nsbi {

struct Node : Operation {
  std::string name;
};

// A static computation, with each node after those that it reads.
class Graph {
 public:
  // Throws std::invalid_argument unless the shapes agree, so any Graph is safe to execute.
  const Node& add(Node node);

  const std::vector<Node>& nodes() const { return nodes_; }
  int value_count() const { return static_cast<int>(widths_.size()); }
  int width(ValueId value) const;

  const std::vector<ValueId>& inputs() const { return inputs_; }  // those with a row for each case
  const std::vector<ValueId>& sources() const { return sources_; }
  // The nodes that summarise a case's sequences, one for each.
  std::vector<const Node*> summaries() const;
  // The node that gives a value.
  const Node& node_of(ValueId value) const { return nodes_[node_of_[value]]; }
  bool is_by_element(ValueId value) const { return is_by_element_[value]; }
  ValueId output() const { return nodes_.back().y; }

  // A Linear node's weights without its biases. Masked entries count.
  std::size_t matrix_size(const Node& linear) const;
  // Floats in a buffer for all weights: whole vectors, with room to spare at the end.
  std::size_t weight_buffer_size() const;

 private:
  int output_width(const Node& node) const;

  std::vector<Node> nodes_;
  std::vector<int> widths_;
  std::vector<bool> is_by_element_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> sources_;
  std::vector<std::size_t> node_of_;
  std::size_t weight_count_ = 0;
};

struct Network {
  Graph graph;
  Floats weights;
};

}  // namespace nsbi
