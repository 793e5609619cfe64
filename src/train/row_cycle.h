#pragma once

#include <functional>
#include <vector>

#include "core/random.h"

namespace nsbi {

// Goes round some rows for ever, in a new order each time.
class RowCycle {
 public:
  using Arrange = std::function<std::vector<int>(std::vector<int>, Random&)>;

  static std::vector<int> shuffled(std::vector<int> rows, Random& random) {
    random.shuffle(rows);
    return rows;
  }

  // `rows` must outlive the cycle.
  RowCycle(const std::vector<int>& rows, Random random, Arrange arrange = shuffled)
      : rows_(rows), arrange_(std::move(arrange)), random_(random) {}

  const int* next(int count) {
    if (used_ + count > order_.size()) {
      order_ = arrange_(rows_, random_);
      used_ = 0;
    }
    used_ += count;
    return order_.data() + used_ - count;
  }

 private:
  const std::vector<int>& rows_;
  Arrange arrange_;
  Random random_;
  std::vector<int> order_;
  std::size_t used_ = 0;
};

}  // namespace nsbi
