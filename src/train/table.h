#pragma once

#include <cstddef>
#include <memory>

#include "native/summariser.h"
#include "native/view.h"

namespace nsbi {

// Training cases in float32. A row holds the columns of a graph's inputs, in order, and rows
// are contiguous because batches pick them at random.
class Table {
 public:
  Table(std::size_t rows, std::size_t width) : width_(width), values_(rows * width) {}

  std::size_t rows() const { return values_.size() / width_; }
  std::size_t width() const { return width_; }
  float* row(std::size_t number) { return values_.data() + number * width_; }
  const float* row(std::size_t number) const { return values_.data() + number * width_; }

  // Copies one of a graph's inputs, and pads `to` with its last row to whole vectors. The first
  // input comes from `first_rows`, and the others from `rows`. One beyond the table is left alone.
  void load(const Graph& graph, ValueId input, const int* first_rows, const int* rows,
            FloatView to) const;

  // Each row's first sequence, each row's second, and so on. Neighbours that share one have it
  // summarised once.
  using Sequences = std::vector<std::shared_ptr<const Sequence>>;
  std::vector<Sequences> sequences;

 private:
  std::size_t width_;
  Floats values_;
};

}  // namespace nsbi
