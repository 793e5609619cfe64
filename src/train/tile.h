#pragma once

#include "backend/weight_vector.h"
#include "native/view.h"
#include "train/table.h"

namespace nsbi {

// One thread's means of running a graph on some rows of a table, forward and backward.
class TrainingTile {
 public:
  virtual ~TrainingTile() = default;

  // As Table::load().
  virtual void load(const int* first_rows, const int* rows, int count) = 0;
  // An input of those rows, to change before they run.
  virtual FloatView edit(ValueId input) = 0;
  // Gives the outputs. `sequence_rows` names the table's row of each one's sequence.
  virtual const float* forward(const int* sequence_rows, const WeightVector& weights,
                               WeightVector* gradient) = 0;
  // To fill before backward(), up to a multiple of kRowMultiple.
  virtual float* seed() = 0;
  // Adds to the gradient that forward() was given.
  virtual void backward() = 0;
};

// `graph` and `table` must outlive these. A device copies the table.
std::unique_ptr<TrainingTile> native_tile(const Graph& graph, const Table& table, int capacity,
                                          const Kernels& kernels);
std::unique_ptr<TrainingTile> device_tile(const Graph& graph, const Table& table, int capacity,
                                          Device& device);

}  // namespace nsbi
