#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace nsbi {

// The row numbers to learn from, and those held out.
struct Split {
  std::vector<int> training;
  std::vector<int> validation;
};

inline std::vector<int> row_numbers(std::ptrdiff_t count, std::ptrdiff_t first = 0) {
  std::vector<int> rows(count);
  std::iota(rows.begin(), rows.end(), static_cast<int>(first));
  return rows;
}

// Holds out positions [first, last) of `order`.
inline Split hold_out(const std::vector<int>& order, std::ptrdiff_t first, std::ptrdiff_t last) {
  Split split{order, {order.begin() + first, order.begin() + last}};
  split.training.erase(split.training.begin() + first, split.training.begin() + last);
  return split;
}

}  // namespace nsbi
