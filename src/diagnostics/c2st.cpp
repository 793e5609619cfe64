#include "diagnostics/c2st.h"

#include <algorithm>
#include <numeric>

#include "linear/logistic.h"
#include "train/perceptron.h"
#include "train/split.h"

namespace nsbi {
namespace {

// The chance that a case labelled 1 outscores one labelled 0, with ties counting half.
double area_under_curve(const Vector& logits, const Vector& labels) {
  std::vector<Index> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return logits[a] < logits[b]; });
  double zeros_below = 0;
  double wins = 0;
  for (auto next = order.begin(); next != order.end();) {
    double ones = 0;
    double zeros = 0;
    for (const double tie = logits[*next]; next != order.end() && logits[*next] == tie; ++next) {
      (labels[*next] > 0 ? ones : zeros) += 1;
    }
    wins += ones * (zeros_below + zeros / 2);
    zeros_below += zeros;
  }
  return wins / (zeros_below * labels.sum());
}

FoldScore score(Vector logits, const Vector& labels) {
  logits = logits.array().isNaN().select(0, logits);
  const auto correct = ((logits.array() > 0) == (labels.array() > 0)).count();
  return {static_cast<double>(correct) / static_cast<double>(labels.size()),
          area_under_curve(logits, labels)};
}

}  // namespace

std::vector<FoldScore> c2st(const MatrixView& first, const MatrixView& second,
                            const C2stSettings& settings, Random random, Runtime runtime) {
  const Index rows = first.rows() + second.rows();
  const Index dim = first.cols();
  Matrix cases(rows, dim + 1);
  cases << first, Vector::Zero(first.rows()), second, Vector::Ones(second.rows());
  const std::vector<int> order = random.permutation(static_cast<int>(rows));

  std::vector<FoldScore> scores(settings.folds);
  runtime.team.run(settings.folds, [&](Index fold, int /*worker*/) {
    const Split split =
        hold_out(order, fold * rows / settings.folds, (fold + 1) * rows / settings.folds);
    const auto take = [&](const std::vector<int>& chosen) {
      return take_rows(cases, chosen.data(), static_cast<Index>(chosen.size()));
    };
    const Matrix training = take(split.training);
    const Matrix test = take(split.validation);
    Vector logits;
    if (settings.hidden.empty()) {
      logits = logistic_regression(training.leftCols(dim), training.col(dim), runtime.team)
                   .logits(test.leftCols(dim));
    } else {
      const Classifier classifier = train_perceptron(training, settings.hidden, settings.max_epochs,
                                                     random.fork(fold), runtime);
      logits = classify(classifier, test.leftCols(dim), runtime);
    }
    scores[fold] = score(logits, test.col(dim));
  });
  return scores;
}

}  // namespace nsbi
