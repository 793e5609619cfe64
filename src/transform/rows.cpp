#include "transform/rows.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "transform/describe.h"

namespace nsbi {

Matrix describe_rows(const MatrixView& rows) {
  constexpr int kLags = 8;
  constexpr std::array<double, 7> kLevels{0, 0.1, 0.25, 0.5, 0.75, 0.9, 1};
  Matrix summaries(rows.rows(), 2 + kLevels.size() + kLags);
  Vector values(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) {
    values = rows.row(i);
    const Matrix figures = describe({{values.data(), values.size(), 1}}, kLags);
    summaries.row(i).head(2) = figures.row(0).segment(1, 2);
    summaries.row(i).tail(kLags) = figures.row(0).tail(kLags);
    std::sort(values.data(), values.data() + values.size());
    Index column = 2;
    for (const double level : kLevels) {
      summaries(i, column++) = values[std::lround(level * static_cast<double>(values.size() - 1))];
    }
  }
  return summaries;
}

}  // namespace nsbi
