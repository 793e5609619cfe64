#include "train/trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "train/adam.h"
#include "train/batch_loss.h"
#include "train/contrast.h"
#include "train/group_lasso.h"

namespace nsbi {
namespace {

constexpr int kTileRows = 128;  // the default batch makes two shards
constexpr double kBeta2 = 0.99;
constexpr double kWarmUpSteps = 100;
constexpr double kAverageSteps = 200;
constexpr double kWeightDecay = 10;
constexpr double kGroupLasso = 1;
constexpr double kValidationNoise = 0.3;  // a row's, between two similar networks
constexpr std::size_t kNoisedValidationRows = 4000;
constexpr double kPi = 3.14159265358979323846;

// Goes round some rows for ever, in a new order each time.
class RowCycle {
 public:
  using Arrange = std::function<std::vector<int>(std::vector<int>, Random&)>;

  RowCycle(const std::vector<int>& rows, Arrange arrange, Random random)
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

// AdamW on a cosine schedule, with the penalties, the clipping and the running average.
class Optimiser {
 public:
  // The penalties fall with the sampling noise of `rows` cases, which is what they are against.
  Optimiser(const Network& start, const TrainSettings& settings, double rows, double planned_steps,
            const Kernels& kernels)
      : settings_(settings),
        planned_steps_(planned_steps),
        weight_decay_(kWeightDecay / std::sqrt(rows)),
        kernels_(kernels),
        adam_(start.graph, kernels, kBeta2),
        lasso_(start.graph, kGroupLasso / std::sqrt(rows)),
        weights_(start.weights),
        average_(start.weights) {}

  const Floats& weights() const { return weights_; }
  const Floats& average() const { return average_; }

  void step(Floats& gradient, double cooling) {
    lasso_.add_gradient(weights_, gradient);
    const double norm = std::sqrt(kernels_.sum_squares(gradient.size(), gradient.data()));
    if (!std::isfinite(norm)) return;  // one wild batch must not ruin the weights

    const double decline = 0.5 + 0.5 * std::cos(kPi * steps_ / planned_steps_);
    ++steps_;
    AdamRates rates;
    rates.learning_rate =
        settings_.learning_rate * std::min(1.0, steps_ / kWarmUpSteps) * decline * cooling;
    rates.gradient_scale = std::min(1.0, settings_.clip_norm / norm);
    rates.weight_decay = weight_decay_;
    // The average spans the latest eighth of the steps, up to a limit.
    rates.average_rate = std::max(1 / kAverageSteps, 8 / (steps_ + 7));
    adam_.step(gradient, rates, weights_, &average_);
  }

 private:
  const TrainSettings& settings_;
  double planned_steps_;
  double weight_decay_;
  double steps_ = 0;
  const Kernels& kernels_;
  Adam adam_;
  GroupLasso lasso_;
  Floats weights_;
  Floats average_;
};

}  // namespace

void train(Network& network, const Table& table, const Split& split, int epoch_rows,
           const TrainSettings& settings, Random random, Runtime runtime, History& history,
           const EpochCallback& on_epoch) {
  const int batch_size = std::min(settings.batch_size, epoch_rows);
  const Loss& kind = settings.loss;
  // The atomic loss takes rows in whole groups.
  const int group = kind.kind == Loss::kAtomic ? std::min(kind.atoms, batch_size) : 1;
  const auto arrange = [&](std::vector<int> rows, Random& stream) {
    if (group > 1 && static_cast<int>(rows.size()) >= group) {
      const int dim = network.graph.width(network.graph.inputs().front());
      return group_neighbours(std::move(rows), table, dim, group, stream);
    }
    stream.shuffle(rows);
    return rows;
  };
  const int groups = epoch_rows / group;
  const int batches = divide_up(groups, batch_size / group);
  // Batches are of equal size, because Adam would take a full step on a last one of one row.
  const auto edge = [&](std::int64_t batch) {
    return static_cast<int>(batch * groups / batches) * group;
  };
  RowCycle cycle(split.training, arrange, random);
  BatchLoss objective(network.graph, table, kTileRows, runtime, kind, random.fork(1));

  // A contrastive loss pairs neighbours, so these are arranged too. A noised loss is steadier for
  // seeing each of a few rows several times.
  Random validation_stream = random.fork(0);
  std::vector<int> validation;
  do {
    const std::vector<int> more = arrange(split.validation, validation_stream);
    validation.insert(validation.end(), more.begin(), more.end());
  } while (kind.is_noised() && validation.size() < kNoisedValidationRows);
  Optimiser optimiser(network, settings, static_cast<double>(split.training.size()),
                      static_cast<double>(settings.max_epochs) * batches, runtime.kernels);

  // Rare regions go on improving after the validation loss can no longer show it. So of epochs that
  // differ by no more than its noise, the latest is kept.
  const double noise = kValidationNoise / std::sqrt(split.validation.size());
  const double earlier_best = history.best_validation_loss;
  double best_loss = std::numeric_limits<double>::infinity();
  for (int epoch = 0, stalls = 0; epoch < settings.max_epochs && stalls < settings.patience;
       ++epoch) {
    // A high rate blurs fine detail, so it falls as an early stop draws near.
    const double cooling =
        std::min(1.0, std::pow(1.3 * (settings.patience - stalls) / settings.patience, 2));
    double total = 0;
    for (int batch = 0; batch < batches; ++batch) {
      const int size = edge(batch + 1) - edge(batch);
      total += size * objective.loss_and_gradient(optimiser.weights(), cycle.next(size), size);
      optimiser.step(objective.gradient(), cooling);
    }
    const double loss =
        objective.loss(optimiser.average(), validation.data(), static_cast<int>(validation.size()));
    stalls = loss < best_loss ? 0 : stalls + 1;
    best_loss = std::min(best_loss, loss);

    history.training_loss.push_back(total / edge(batches));
    history.validation_loss.push_back(loss);
    history.best_validation_loss = std::min(history.best_validation_loss, loss);
    if (loss < best_loss + noise && loss < earlier_best - noise) {
      network.weights = optimiser.average();
    }
    if (on_epoch) on_epoch(static_cast<int>(history.validation_loss.size()), loss);
  }
}

}  // namespace nsbi
