#pragma once

#include <functional>
#include <memory>

#include "backend/conditional.h"
#include "backend/evaluator.h"

namespace nsbi {

// The input that describes the bin in which `value` falls, for binned target `target` of a row.
// A row's targets are asked for in order.
using BinOf = std::function<Eigen::RowVector3d(int row, Index target, double value)>;

// Draws from a network with binned targets. Its graph cannot be inverted, because it does not know
// where the bins lie. So the discrete targets are drawn here, one at a time, from distributions
// that the graph gives. One thread each.
class Stepwise {
 public:
  // `reals` is the same network with its `discretes` discrete targets as context, or null if it has
  // no other targets. `network` must outlive this.
  Stepwise(const Network& network, int discretes, std::unique_ptr<Conditional> reals, int capacity,
           Backend backend);

  // A draw for each row of `contexts`, which `bin_of` knows by its number in `rows`.
  Matrix draw(const Matrix& contexts, const std::vector<int>& rows, const BinOf& bin_of,
              Random& random);

 private:
  struct Step {
    const Node* mass;            // a categorical or binned node
    std::vector<ValueId> given;  // the context, the earlier targets and any summary
    std::unique_ptr<Evaluator> evaluator;
  };

  const Graph& graph_;
  std::vector<Step> steps_;
  std::unique_ptr<Conditional> reals_;
};

}  // namespace nsbi
