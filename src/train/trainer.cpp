#include "train/trainer.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "train/batch_loss.h"
#include "train/optimiser.h"
#include "train/row_cycle.h"

namespace nsbi {
namespace {

// The sd of the difference between two similar networks' losses at one row.
constexpr double kValidationNoise = 0.3;

// How rows are ordered and cut into batches.
class Batching {
 public:
  Batching(const Graph& graph, const Table& table, int epoch_rows, int batch_size, int neighbours)
      : table_(table),
        dim_(graph.width(graph.inputs().front())),
        size_(std::min(batch_size, epoch_rows)),
        group_(std::min(neighbours, size_)),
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

// The held-out rows, arranged as a batch's are, and repeated until there are `least`.
std::vector<int> validation_rows(const std::vector<int>& held_out, const Batching& arrange,
                                 std::size_t least, Random random) {
  std::vector<int> rows;
  do {
    const std::vector<int> more = arrange(held_out, random);
    rows.insert(rows.end(), more.begin(), more.end());
  } while (rows.size() < least);
  return rows;
}

}  // namespace

void train(Network& network, const Table& table, const Split& split, int epoch_rows,
           const TrainSettings& settings, Random random, Runtime runtime, History& history,
           const Objective& objective, const Hooks& hooks) {
  require(!split.training.empty() && !split.validation.empty() && epoch_rows > 0 &&
              settings.batch_size > 0,
          "training needs rows to learn from, and rows to validate on");
  const Batching batches(network.graph, table, epoch_rows, settings.batch_size,
                         objective.neighbours());
  RowCycle cycle(split.training, random, batches);
  BatchLoss batch_loss(network.graph, table, kTrainingTileRows, runtime, objective, random.fork(1));
  const std::vector<int> validation =
      validation_rows(split.validation, batches, objective.least_validation_rows(), random.fork(0));
  const double distinct_rows =
      static_cast<double>(split.training.size()) * (settings.is_online ? settings.max_epochs : 1);
  Optimiser optimiser(network, settings, distinct_rows,
                      static_cast<double>(settings.max_epochs) * batches.count(), runtime);
  const auto validate = [&] {
    return batch_loss.loss(optimiser.average(), validation.data(),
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
  if (settings.is_continued) history.kept_loss = validate();
  const double start_loss = settings.is_continued ? history.kept_loss + term_loss(unrecorded)
                                                  : std::numeric_limits<double>::infinity();
  double best_loss = std::numeric_limits<double>::infinity();
  for (int epoch = 0, stalls = 0; epoch < settings.max_epochs && stalls < settings.patience;
       ++epoch) {
    if (hooks.refresh && epoch > 0) {
      hooks.refresh();
      batch_loss.reload();
    }
    // A high rate blurs fine detail, so it falls as an early stop draws near.
    const double cooling =
        std::min(1.0, std::pow(1.3 * (settings.patience - stalls) / settings.patience, 2));
    double total = 0;
    for (int batch = 0; batch < batches.count(); ++batch) {
      const int size = batches.edge(batch + 1) - batches.edge(batch);
      total += size * batch_loss.loss_and_gradient(optimiser.weights(), cycle.next(size), size);
      if (hooks.term != nullptr) {
        hooks.term->add_gradient(optimiser.weights(), optimiser.progress(), batch_loss.gradient());
      }
      optimiser.step(batch_loss.gradient(), cooling);
    }

    history.training_loss.push_back(total / batches.edge(batches.count()));
    history.validation_loss.push_back(validate());
    const double loss = history.validation_loss.back() + term_loss(history);
    stalls = loss < best_loss ? 0 : stalls + 1;
    best_loss = std::min(best_loss, loss);
    history.best_validation_loss = std::min(history.best_validation_loss, loss);
    if (loss < std::min(best_loss, start_loss) + noise && loss < earlier_best - noise) {
      network.weights = optimiser.average().read();
      history.kept_loss = history.validation_loss.back();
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
