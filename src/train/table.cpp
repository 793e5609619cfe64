#include "train/table.h"

#include <algorithm>
#include <array>

namespace nsbi {

void Table::load(const Graph& graph, ValueId input, const int* first_rows, const int* rows,
                 FloatView to) const {
  std::size_t start = 0;
  for (auto before = graph.inputs().begin(); *before != input; ++before)
    start += graph.width(*before);
  if (start >= width_) return;
  const int* from = start == 0 ? first_rows : rows;
  const auto count = static_cast<int>(to.rows());
  constexpr int kAtOnce = 8;  // as many pointers as stay in registers
  for (int first = 0; first < round_up(count, kRowMultiple); first += kAtOnce) {
    std::array<const float*, kAtOnce> sources{};
    for (int i = 0; i < kAtOnce; ++i)
      sources[i] = row(from[std::min(first + i, count - 1)]) + start;
    float* column = to.data() + first;
    for (Eigen::Index j = 0; j < to.cols(); ++j, column += to.outerStride()) {
#pragma GCC unroll 8
      for (int i = 0; i < kAtOnce; ++i) column[i] = sources[i][j];
    }
  }
}

}  // namespace nsbi
