#include "train/batch_loss.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace nsbi {
namespace {

constexpr int kMaxShards = 16;  // each has a copy of the gradient

}  // namespace

BatchLoss::BatchLoss(const Graph& graph, const Table& table, int tile_rows, Runtime runtime)
    : graph_(graph),
      table_(table),
      tile_rows_(tile_rows),
      runtime_(runtime),
      executors_(runtime.team.size()),
      shard_gradients_(kMaxShards) {}

double BatchLoss::loss(const Floats& weights, const int* rows, int count) {
  return run(weights, rows, count, false);
}

double BatchLoss::loss_and_gradient(const Floats& weights, const int* rows, int count) {
  return run(weights, rows, count, true);
}

Executor& BatchLoss::executor_of(int worker) {
  if (!executors_[worker]) {
    const Program program{{}, {graph_.output()}, true};
    executors_[worker] = std::make_unique<Executor>(graph_, program, tile_rows_, runtime_.kernels);
  }
  return *executors_[worker];
}

double BatchLoss::run(const Floats& weights, const int* rows, int count, bool with_gradient) {
  const int tiles = divide_up(count, tile_rows_);
  const int tile_rows = round_up(divide_up(count, tiles), kRowMultiple);
  const int shards = std::min(tiles, kMaxShards);
  std::array<double, kMaxShards> totals{};

  runtime_.team.run(shards, [&](std::int64_t shard, int worker) {
    Executor& executor = executor_of(worker);
    Floats& gradient = shard_gradients_[shard];
    if (with_gradient) {
      gradient.resize(weights.size());
      std::fill_n(gradient.data(), gradient.size(), 0.0F);
    }
    for (std::int64_t tile = shard; tile * tile_rows < count; tile += shards) {
      const std::int64_t first = tile * tile_rows;
      const auto size = static_cast<int>(std::min<std::int64_t>(tile_rows, count - first));
      table_.load(rows + first, size, executor);
      executor.forward(weights.data(), size);
      const float* output = executor.value(graph_.output());
      totals[shard] -= std::accumulate(output, output + size, 0.0);
      if (!with_gradient) continue;
      float* seed = executor.gradient(graph_.output());
      std::fill_n(seed, round_up(size, kRowMultiple), 0.0F);
      std::fill_n(seed, size, -1.0F / static_cast<float>(count));
      executor.backward(gradient.data());
    }
  });

  for (int shard = 1; with_gradient && shard < shards; ++shard) {
    runtime_.kernels.add_to(weights.size(), shard_gradients_[shard].data(), gradient().data());
  }
  return std::accumulate(totals.begin(), totals.end(), 0.0) / count;
}

}  // namespace nsbi
