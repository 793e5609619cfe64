#include "train/table.h"

#include <algorithm>
#include <array>

namespace nsbi {

void Table::load(const int* rows, int count, Executor& executor) const {
  const Graph& graph = executor.graph();
  for (int first = 0; first < count; first += kRowMultiple) {
    std::array<const float*, kRowMultiple> sources{};
    for (int i = 0; i < kRowMultiple; ++i) {
      sources[i] = values_.data() + rows[std::min(first + i, count - 1)] * width_;
    }
    std::size_t column = 0;
    for (const ValueId input : graph.inputs()) {
      float* to = executor.value(input) + first;
      for (const std::size_t end = column + graph.width(input); column < end; ++column) {
#pragma GCC unroll 8
        for (int i = 0; i < kRowMultiple; ++i) to[i] = sources[i][column];
        to += executor.stride();
      }
    }
  }
}

}  // namespace nsbi
