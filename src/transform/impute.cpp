#include "transform/impute.h"

#include <Eigen/Cholesky>
#include <cmath>

namespace nsbi {

void impute(const MatrixView& precision, Matrix& rows) {
  std::vector<int> gaps;
  for (Index i = 0; i < rows.rows(); ++i) {
    Vector row = rows.row(i);
    gaps.clear();
    for (int j = 0; j < row.size(); ++j) {
      if (std::isnan(row[j])) gaps.push_back(j);
    }
    if (gaps.empty()) continue;
    const auto count = static_cast<Index>(gaps.size());
    row = row.array().isNaN().select(0, row);
    const Matrix across = take_rows(precision, gaps.data(), count);
    const Vector means =
        -take_rows(across.transpose(), gaps.data(), count).llt().solve(across * row);
    for (Index k = 0; k < count; ++k) rows(i, gaps[k]) = means[k];
  }
}

}  // namespace nsbi
