#include "train/batch_loss.h"

#include <algorithm>
#include <array>

#include "backend/evaluator.h"
#include "core/require.h"

namespace nsbi {
namespace {

constexpr int kMaxShards = 16;  // each has a copy of the gradient
constexpr int kContrastiveShards = 4;
constexpr int kTileStep = 8;  // the default batch then splits with no padding at eight lanes

}  // namespace

BatchLoss::BatchLoss(const Graph& graph, const Table& table, int cached_rows, Runtime runtime,
                     const Objective& objective, Random noise)
    : graph_(graph),
      table_(table),
      cached_rows_(cached_rows),
      runtime_(runtime),
      objective_(objective),
      noise_(noise),
      tiles_(runtime.team.size()),
      shard_gradients_(kMaxShards) {
  reload();
}

void BatchLoss::reload() {
  Eigen::Index most = 0;
  for (const Table::Sequences& source : table_.sequences) most = std::max(most, longest(source));
  tile_rows_ = std::max(tile_rows(cached_rows_, graph_, runtime_, most),
                        round_up(objective_.atoms(), kRowMultiple));
  if (runtime_.device != nullptr) tiles_.front().reset();
}

double BatchLoss::loss(const WeightVector& weights, const int* rows, int count) {
  return run(weights, rows, count, false);
}

double BatchLoss::loss_and_gradient(const WeightVector& weights, const int* rows, int count) {
  return run(weights, rows, count, true);
}

std::vector<float> BatchLoss::outputs(const WeightVector& weights, const int* rows, int count) {
  std::vector<float> values(count);
  sweep(weights, rows, count, false,
        [&](const Slice& slice, const float* output, float* /*seed*/, LossSums& /*sums*/) {
          std::copy_n(output, slice.cases, values.begin() + slice.first);
        });
  return values;
}

void BatchLoss::weighted_gradient(const WeightVector& weights, const int* rows,
                                  const std::vector<float>& seeds) {
  sweep(weights, rows, static_cast<int>(seeds.size()), true,
        [&](const Slice& slice, const float* /*output*/, float* seed, LossSums& /*sums*/) {
          std::copy_n(seeds.begin() + slice.first, slice.cases, seed);
        });
}

TrainingTile& BatchLoss::tile_of(int worker) {
  if (!tiles_[worker]) {
    tiles_[worker] = runtime_.device != nullptr
                         ? device_tile(graph_, table_, tile_rows_, *runtime_.device)
                         : native_tile(graph_, table_, tile_rows_, runtime_.kernels);
  }
  return *tiles_[worker];
}

double BatchLoss::run(const WeightVector& weights, const int* rows, int count, bool with_gradient) {
  BatchMeans batch{1.0 / count, 0};
  const Head head = [&](const Slice& slice, const float* output, float* seed, LossSums& sums) {
    objective_.add(slice, output, batch, seed, sums);
  };
  if (with_gradient && objective_.has_batch_penalty()) {
    batch.statistic = sweep(weights, rows, count, false, head).statistic / count;
  }
  return objective_.mean(sweep(weights, rows, count, with_gradient, head), count);
}

LossSums BatchLoss::sweep(const WeightVector& weights, const int* rows, int count,
                          bool with_gradient, const Head& head) {
  require(count > 0, "a batch has no rows");
  const int atoms = std::min(objective_.atoms(), std::max(count, 2));
  const int capacity = tile_rows_ / atoms;
  const int tiles = divide_up(count, capacity);
  const int tile_cases = std::min(capacity, round_up(divide_up(count, tiles), kTileStep));
  const int shards =
      runtime_.device != nullptr ? 1 : std::min(tiles, atoms > 1 ? kContrastiveShards : kMaxShards);
  // Validation always gets the same noise, so that epochs differ only by their weights.
  const Random noise = noise_.fork(with_gradient ? ++steps_ : 0);
  std::array<LossSums, kMaxShards> totals{};

  runtime_.team.run(shards, [&](std::int64_t shard, int worker) {
    TrainingTile& runner = tile_of(worker);
    WeightVector* gradient = with_gradient ? &shard_gradients_[shard] : nullptr;
    if (with_gradient) gradient->assign_zeros(weights.size(), runtime_);
    for (std::int64_t tile = shard; tile * tile_cases < count; tile += shards) {
      const auto first = static_cast<int>(tile * tile_cases);
      const int cases = std::min(tile_cases, count - first);
      const Slice slice{rows + first, first, cases, atoms,
                        atoms > 1 ? contrast(rows, count, first, cases, atoms) : Contrasts{}};
      objective_.load(graph_, slice, noise, runner);
      const float* output =
          runner.forward(atoms == 1 ? slice.rows : slice.pairs.own.data(), weights, gradient);

      std::fill_n(runner.seed(), round_up(cases * atoms, kRowMultiple), 0.0F);
      head(slice, output, runner.seed(), totals[shard]);
      if (with_gradient) runner.backward();
      runtime_.team.check_interrupt();
    }
  });

  for (int shard = 1; shard < shards; ++shard) {
    totals[0].loss += totals[shard].loss;
    totals[0].statistic += totals[shard].statistic;
    if (!with_gradient) continue;
    runtime_.kernels.add_to(weights.size(), shard_gradients_[shard].read().data(),
                            gradient().edit().data());
  }
  return totals[0];
}

}  // namespace nsbi
