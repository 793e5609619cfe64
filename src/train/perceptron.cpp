#include "train/perceptron.h"

#include <algorithm>

#include "backend/evaluator.h"
#include "train/adam.h"
#include "train/batch_loss.h"

namespace nsbi {
namespace {

constexpr int kBatchSize = 200;
constexpr double kLearningRate = 1e-3;
constexpr double kBeta2 = 0.999;
constexpr double kAlpha = 1e-4;
constexpr double kTolerance = 1e-4;
constexpr int kMaxStalls = 10;  // training stops once this is exceeded

}  // namespace

Classifier train_perceptron(const Matrix& cases, const std::vector<int>& hidden, int max_epochs,
                            Random random, Runtime runtime) {
  const auto rows = static_cast<int>(cases.rows());
  Table table(rows, cases.cols());
  Eigen::Map<Eigen::MatrixXf>(table.row(0), cases.cols(), rows) = cases.transpose().cast<float>();
  Classifier classifier =
      relu_classifier(static_cast<int>(cases.cols()) - 1, hidden, random.fork(0));
  Network& network = classifier.network;
  Team alone(1);
  BatchLoss objective(network.graph, table, kBatchSize, {runtime, alone});
  Adam adam(network.graph, runtime, kBeta2);
  WeightVector weights(network.weights);

  std::vector<int> order = random.permutation(rows);
  double best_loss = kInfinity;
  for (int epoch = 0, stalls = 0; epoch < max_epochs && stalls <= kMaxStalls; ++epoch) {
    random.shuffle(order);
    double total = 0;
    for (int first = 0; first < rows; first += kBatchSize) {
      runtime.team.check_interrupt();
      const int size = std::min(kBatchSize, rows - first);
      total += size * objective.loss_and_gradient(weights, order.data() + first, size);
      AdamRates rates;
      rates.learning_rate = kLearningRate;
      rates.l2 = kAlpha / size;
      total += kAlpha / 2 * adam.step(objective.gradient(), rates, weights);
    }
    const double loss = total / rows;
    stalls = loss <= best_loss - kTolerance ? 0 : stalls + 1;
    best_loss = std::min(best_loss, loss);
  }
  network.weights = weights.read();
  return classifier;
}

Vector classify(const Classifier& classifier, const MatrixView& features, Backend backend) {
  const Graph& graph = classifier.network.graph;
  const int tile = tile_rows(kBatchSize, graph, backend);
  const auto runner = evaluator(classifier.network, {{}, {classifier.logit}}, tile, backend);
  Vector logits(features.rows());
  for (Index first = 0; first < features.rows(); first += tile) {
    const Index size = std::min<Index>(tile, features.rows() - first);
    view(*runner, graph.inputs().front(), size) = features.middleRows(first, size).cast<float>();
    runner->forward(static_cast<int>(size));
    logits.segment(first, size) = view(*runner, classifier.logit, size).cast<double>();
  }
  return logits;
}

}  // namespace nsbi
