#include "train/table.h"

#include <algorithm>
#include <array>

namespace nsbi {

void Table::load(const int* first_rows, const int* rows, int count, Executor& executor) const {
  const Graph& graph = executor.graph();
  const float* start = values_.data();
  for (const ValueId input : graph.inputs()) {
    if (start == values_.data() + width_) break;
    const int* from = start == values_.data() ? first_rows : rows;
    const int width = graph.width(input);
    for (int first = 0; first < count; first += kRowMultiple) {
      std::array<const float*, kRowMultiple> sources{};
      for (int i = 0; i < kRowMultiple; ++i) {
        sources[i] = start + from[std::min(first + i, count - 1)] * width_;
      }
      float* to = executor.value(input) + first;
      for (int column = 0; column < width; ++column, to += executor.stride()) {
#pragma GCC unroll 8
        for (int i = 0; i < kRowMultiple; ++i) to[i] = sources[i][column];
      }
    }
    start += width;
  }
}

}  // namespace nsbi
