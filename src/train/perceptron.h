#pragma once

#include <vector>

#include "core/matrix.h"
#include "core/runtime.h"
#include "networks/classifier.h"

namespace nsbi {

// Trains a classifier by the rules and defaults of scikit-learn's MLPClassifier, on which published
// C2ST scores rest. The last column of `cases` is the 0/1 label. It runs on the calling thread.
Classifier train_perceptron(const Matrix& cases, const std::vector<int>& hidden, int max_epochs,
                            Random random, Runtime runtime);

// The logit of label 1 for each row.
Vector classify(const Classifier& classifier, const MatrixView& features, Backend backend);

}  // namespace nsbi
