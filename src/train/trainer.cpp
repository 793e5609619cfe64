#include "train/trainer.h"

#include <algorithm>
#include <cmath>

#include "train/batch_loss.h"
#include "train/optimiser.h"
#include "train/row_cycle.h"

namespace nsbi {
namespace {

constexpr double kValidationNoise = 0.3;  // a row's, between two similar networks
constexpr std::size_t kNoisedValidationRows = 4000;

// How rows are ordered and cut into batches.
class Batching {
 public:
  Batching(const Graph& graph, const Table& table, int epoch_rows, const TrainSettings& settings)
      : table_(table),
        dim_(graph.width(graph.inputs().front())),
        size_(std::min(settings.batch_size, epoch_rows)),
        // The atomic loss takes rows in whole groups.
        group_(settings.loss.kind == Loss::kAtomic ? std::min(settings.loss.atoms, size_) : 1),
        groups_(epoch_rows / group_) {}

  int count() const { return divide_up(groups_, size_ / group_); }
  // Batches are of equal size, because Adam would take a full step on a last one of one row.
  int edge(std::int64_t batch) const {
    return static_cast<int>(batch * groups_ / count()) * group_;
  }

  std::vector<int> operator()(std::vector<int> rows, Random& random) const {
    return group_ > 1 && static_cast<int>(rows.size()) >= group_
               ? group_neighbours(std::move(rows), table_, dim_, group_, random)
               : RowCycle::shuffled(std::move(rows), random);
  }

 private:
  const Table& table_;
  int dim_;
  int size_;
  int group_;
  int groups_;
};

// A contrastive loss pairs neighbours, so these are arranged too. A noised loss is steadier for
// seeing each of a few rows several times.
std::vector<int> validation_rows(const std::vector<int>& held_out, const Batching& arrange,
                                 const Loss& loss, Random random) {
  std::vector<int> rows;
  do {
    const std::vector<int> more = arrange(held_out, random);
    rows.insert(rows.end(), more.begin(), more.end());
  } while (loss.is_noised() && rows.size() < kNoisedValidationRows);
  return rows;
}

}  // namespace

void train(Network& network, const Table& table, const Split& split, int epoch_rows,
           const TrainSettings& settings, Random random, Runtime runtime, History& history,
           const Hooks& hooks) {
  const Batching batches(network.graph, table, epoch_rows, settings);
  RowCycle cycle(split.training, random, batches);
  BatchLoss objective(network.graph, table, kTrainingTileRows, runtime, settings.loss,
                      random.fork(1));
  const std::vector<int> validation =
      validation_rows(split.validation, batches, settings.loss, random.fork(0));
  const double distinct_rows =
      static_cast<double>(split.training.size()) * (settings.is_online ? settings.max_epochs : 1);
  Optimiser optimiser(network, settings, distinct_rows,
                      static_cast<double>(settings.max_epochs) * batches.count(), runtime);
  const auto validate = [&] {
    return objective.loss(optimiser.average(), validation.data(),
                          static_cast<int>(validation.size()));
  };
  const auto term_loss = [&](History& record) {
    return hooks.term == nullptr ? 0 : hooks.term->validate(optimiser.average(), record);
  };

  // Rare regions go on improving after the validation loss can no longer show it. So of epochs that
  // differ by no more than its noise, the latest is kept.
  const double noise = kValidationNoise / std::sqrt(split.validation.size());
  const double earlier_best = history.best_validation_loss;
  History unrecorded;
  const double start_loss = settings.is_continued ? validate() + term_loss(unrecorded)
                                                  : std::numeric_limits<double>::infinity();
  double best_loss = std::numeric_limits<double>::infinity();
  for (int epoch = 0, stalls = 0; epoch < settings.max_epochs && stalls < settings.patience;
       ++epoch) {
    if (hooks.refresh && epoch > 0) {
      hooks.refresh();
      objective.reload();
    }
    // A high rate blurs fine detail, so it falls as an early stop draws near.
    const double cooling =
        std::min(1.0, std::pow(1.3 * (settings.patience - stalls) / settings.patience, 2));
    double total = 0;
    for (int batch = 0; batch < batches.count(); ++batch) {
      const int size = batches.edge(batch + 1) - batches.edge(batch);
      total += size * objective.loss_and_gradient(optimiser.weights(), cycle.next(size), size);
      if (hooks.term != nullptr) {
        hooks.term->add_gradient(optimiser.weights(), optimiser.progress(), objective.gradient());
      }
      optimiser.step(objective.gradient(), cooling);
    }

    history.training_loss.push_back(total / batches.edge(batches.count()));
    history.validation_loss.push_back(validate());
    const double loss = history.validation_loss.back() + term_loss(history);
    stalls = loss < best_loss ? 0 : stalls + 1;
    best_loss = std::min(best_loss, loss);
    history.best_validation_loss = std::min(history.best_validation_loss, loss);
    if (loss < std::min(best_loss, start_loss) + noise && loss < earlier_best - noise) {
      network.weights = optimiser.average().read();
    }
    if (hooks.on_epoch) {
      hooks.on_epoch(static_cast<int>(history.validation_loss.size()),
                     history.validation_loss.back());
    }
  }
  if (settings.is_continued) {
    history.best_validation_loss = std::min(history.best_validation_loss, start_loss);
  }
}

}  // namespace nsbi
