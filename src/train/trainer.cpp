#include "train/trainer.h"

#include <algorithm>
#include <cmath>

#include "train/adam.h"
#include "train/batch_loss.h"
#include "train/group_lasso.h"

namespace nsbi {
namespace {

constexpr int kTileRows = 128;
constexpr double kWarmUpSteps = 100;
constexpr double kPi = 3.14159265358979323846;

}  // namespace

History train(Network& network, const Table& table, const Split& split,
              const TrainSettings& settings, Random random, Runtime runtime,
              const EpochCallback& on_epoch) {
  const Graph& graph = network.graph;
  std::vector<int> order = split.training;
  const auto rows = static_cast<int>(order.size());
  const int batch_size = std::min(settings.batch_size, rows);
  const int batches = divide_up(rows, batch_size);
  const double planned_steps = static_cast<double>(settings.max_epochs) * batches;

  BatchLoss objective(graph, table, static_cast<int>(tune("TILE", kTileRows)), runtime);
  Adam adam(graph, runtime.kernels, tune("BETA2", 0.99));
  GroupLasso lasso(graph, tune("LASSO", 1) / std::sqrt(rows));
  Floats weights = network.weights;
  Floats average = weights;
  AdamRates rates;
  rates.weight_decay = tune("WD", 0.1) * std::pow(9000.0 / rows, tune("WDP", 0.5));
  const double ema = tune("EMA", 0.01);
  const double drop = tune("DROP", 1);
  double factor = 1;

  History history;
  double step = 0;
  for (int epoch = 0, best_epoch = -1;
       epoch < settings.max_epochs && epoch - best_epoch <= settings.patience; ++epoch) {
    random.shuffle(order);
    double total = 0;
    for (int batch = 0; batch < batches; ++batch) {
      // Batches are of equal size, because Adam would take a full step on a last one of one row.
      const auto edge = [&](std::int64_t k) { return static_cast<int>(k * rows / batches); };
      const int size = edge(batch + 1) - edge(batch);
      total += size * objective.loss_and_gradient(weights, order.data() + edge(batch), size);
      Floats& gradient = objective.gradient();
      lasso.add_gradient(weights, gradient);
      const double norm = std::sqrt(runtime.kernels.sum_squares(gradient.size(), gradient.data()));
      if (!std::isfinite(norm)) continue;

      const double cosine = 0.5 + 0.5 * std::cos(kPi * step / planned_steps);
      ++step;
      rates.learning_rate = settings.learning_rate * std::min(1.0, step / kWarmUpSteps) * cosine * factor;
      rates.gradient_scale = std::min(1.0, settings.clip_norm / norm);
      rates.average_rate = std::max(ema, 8 / (step + 7));
      adam.step(gradient, rates, weights, &average);
    }

    const double loss =
        objective.loss(average, split.validation.data(), static_cast<int>(split.validation.size()));
    history.training_loss.push_back(total / rows);
    history.validation_loss.push_back(loss);
    if (loss < history.best_validation_loss) {
      history.best_validation_loss = loss;
      best_epoch = epoch;
      network.weights = average;
    }
    if (epoch > best_epoch && (epoch - best_epoch) % std::max(1, settings.patience / 3) == 0) factor *= drop;
    if (on_epoch) on_epoch(epoch + 1, loss);
  }
  return history;
}

}  // namespace nsbi
