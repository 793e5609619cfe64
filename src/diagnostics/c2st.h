#pragma once

#include <vector>

#include "core/matrix.h"
#include "core/random.h"
#include "core/runtime.h"

namespace nsbi {

struct C2stSettings {
  int folds = 5;
  std::vector<int> hidden;  // empty for logistic regression
  int max_epochs = 10000;
};

struct FoldScore {
  double accuracy;
  double auc;  // NaN if the fold holds one class only
};

// The classifier two-sample test of sbibm (Lueckmann et al., 2021), on samples scaled already:
// held-out scores over shuffled, unstratified folds.
std::vector<FoldScore> c2st(const MatrixView& first, const MatrixView& second,
                            const C2stSettings& settings, Random random, Runtime runtime);

}  // namespace nsbi
