#pragma once

#include "train/table.h"

namespace nsbi {

// One thread's executors for a tile of a table's rows: the graph's, and its summary's if it has
// one.
class TrainingTile {
 public:
  TrainingTile(const Graph& graph, int capacity, const Kernels& kernels);

  Executor& executor() { return executor_; }
  // Of inputs already loaded. `rows` names the table's row of each one's sequence.
  void forward(const float* weights, const Table& table, const int* rows, int count);
  void backward(const float* weights, float* dweights);

 private:
  const Node* summary_;
  Executor executor_;
  std::unique_ptr<Summariser> summariser_;
  std::vector<int> summary_of_;
};

}  // namespace nsbi
