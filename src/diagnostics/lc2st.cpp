#include "diagnostics/lc2st.h"

#include <algorithm>
#include <atomic>

#include "train/perceptron.h"
#include "train/trainer.h"

namespace nsbi {
namespace {

constexpr int kFolds = 5;  // of which one validates
constexpr int kMinEpochRows = 4000;
constexpr TrainSettings kTraining{10, 128, 7e-3, 3};

// The cases of one classifier: each data set's truth, labelled 1, against its other points.
struct Cases {
  Table table;
  Split split;
};

Cases label_cases(const Lc2stDataSets& data_sets, bool is_null, Random random) {
  const auto n = static_cast<int>(data_sets.contexts.rows());
  const auto points = static_cast<int>(data_sets.points.rows()) / n;
  const Index dim = data_sets.points.cols();
  const Index width = dim + data_sets.contexts.cols() + 1;
  Cases cases{Table(data_sets.points.rows(), width), {}};
  for (int i = 0; i < n; ++i) {
    const int truth = is_null ? static_cast<int>(points * random.uniform()) : 0;
    // Whole data sets are held out. The truth is repeated, so that the classes are of equal size.
    std::vector<int>& rows = i % kFolds == 0 ? cases.split.validation : cases.split.training;
    for (int k = 0; k < points; ++k) {
      Eigen::Map<Eigen::RowVectorXf>(cases.table.row(i + k * n), width)
          << data_sets.points.row(i + k * n).cast<float>(),
          data_sets.contexts.row(i).cast<float>(), k == truth ? 1.0F : 0.0F;
      if (k != truth) rows.insert(rows.end(), {i + truth * n, i + k * n});
    }
  }
  return cases;
}

Classifier train_classifier(const Cases& cases, const std::vector<int>& hidden, Random random,
                            Runtime runtime) {
  Classifier classifier =
      gated_classifier(static_cast<int>(cases.table.width()) - 1, hidden, random.fork(0));
  History history;
  const int epoch_rows = std::max(kMinEpochRows, static_cast<int>(cases.split.training.size() / 3));
  train(classifier.network, cases.table, cases.split, epoch_rows, kTraining, random.fork(1),
        runtime, history);
  return classifier;
}

}  // namespace

Lc2stResult lc2st(const Lc2stDataSets& data_sets, const MatrixView& local,
                  const std::vector<int>& hidden, int nulls, Random random, Runtime runtime,
                  const std::function<void(double)>& on_progress) {
  Lc2stResult result{Vector(1 + nulls), {}};
  std::atomic<int> done{0};
  runtime.team.run(1 + nulls, [&](Index number, int worker) {
    Team alone(1, [&] { runtime.team.check_interrupt(); });
    const Random own = random.fork(number);
    const Classifier classifier = train_classifier(label_cases(data_sets, number > 0, own.fork(0)),
                                                   hidden, own.fork(1), {runtime, alone});
    const Eigen::ArrayXd logits = classify(classifier, local, runtime);
    const Eigen::ArrayXd probabilities = logits.isNaN().select(0.5, 1 / (1 + (-logits).exp()));
    result.statistics[number] = (probabilities - 0.5).square().mean();
    if (number == 0) result.probabilities = probabilities;
    ++done;
    if (on_progress && worker == 0) on_progress(done);
  });
  return result;
}

}  // namespace nsbi
