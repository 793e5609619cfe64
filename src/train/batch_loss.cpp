#include "train/batch_loss.h"

#include <algorithm>
#include <array>

#include "train/noise.h"
#include "train/proposal.h"

namespace nsbi {
namespace {

constexpr int kMaxShards = 16;  // each has a copy of the gradient
constexpr int kContrastiveShards = 4;

}  // namespace

BatchLoss::BatchLoss(const Graph& graph, const Table& table, int tile_rows, Runtime runtime,
                     Loss loss, Random noise)
    : graph_(graph),
      table_(table),
      tile_rows_(std::max(tile_rows, round_up(loss.atoms, kRowMultiple))),
      runtime_(runtime),
      loss_(loss),
      field_(field_of(graph)),
      noise_(noise),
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
  // The balance penalty is of the whole batch, so its gradient needs a pass beforehand.
  const bool looks_ahead = with_gradient && loss_.kind == Loss::kBalanced;
  const double imbalance =
      looks_ahead ? sweep(weights, rows, count, false, 0).imbalance / count : 0;
  return loss_.mean(sweep(weights, rows, count, with_gradient, imbalance), count);
}

LossSums BatchLoss::sweep(const Floats& weights, const int* rows, int count, bool with_gradient,
                          double imbalance) {
  const int atoms = std::min(loss_.atoms, std::max(count, 2));
  const int capacity = tile_rows_ / atoms;
  const int tiles = divide_up(count, capacity);
  const int tile_cases = std::min(capacity, round_up(divide_up(count, tiles), kRowMultiple));
  const int shards = std::min(tiles, atoms > 1 ? kContrastiveShards : kMaxShards);
  // Without a gradient the noise is always the same, or early stopping would follow it.
  const Random noise = noise_.fork(with_gradient ? ++steps_ : 0);
  std::array<LossSums, kMaxShards> totals{};

  runtime_.team.run(shards, [&](std::int64_t shard, int worker) {
    Executor& executor = executor_of(worker);
    Floats& gradient = shard_gradients_[shard];
    if (with_gradient) {
      gradient.resize(weights.size());
      std::fill_n(gradient.data(), gradient.size(), 0.0F);
    }
    for (std::int64_t tile = shard; tile * tile_cases < count; tile += shards) {
      const auto first = static_cast<int>(tile * tile_cases);
      const int cases = std::min(tile_cases, count - first);
      const Contrasts pairs = atoms > 1 ? contrast(rows, count, first, cases, atoms) : Contrasts{};
      if (atoms == 1) {
        table_.load(rows + first, rows + first, cases, executor);
      } else if (loss_.kind == Loss::kProposal) {
        load_proposals(table_, pairs, executor);
      } else {
        table_.load(pairs.other.data(), pairs.own.data(), cases * atoms, executor);
      }
      if (field_) add_noise(executor, *field_, cases, loss_.kind, noise.fork(tile));
      executor.forward(weights.data(), cases * atoms);

      const float* output = executor.value(graph_.output());
      float* seed = executor.gradient(graph_.output());
      std::fill_n(seed, round_up(cases * atoms, kRowMultiple), 0.0F);
      if (loss_.kind == Loss::kProposal) {
        add_proposal_loss(table_, pairs, output, atoms, 1.0 / count, seed, totals[shard]);
      } else {
        loss_.add(output, cases, atoms, {1.0 / count, imbalance}, seed, totals[shard]);
      }
      if (with_gradient) executor.backward(gradient.data());
    }
  });

  for (int shard = 1; shard < shards; ++shard) {
    totals[0].loss += totals[shard].loss;
    totals[0].imbalance += totals[shard].imbalance;
    if (!with_gradient) continue;
    runtime_.kernels.add_to(weights.size(), shard_gradients_[shard].data(), gradient().data());
  }
  return totals[0];
}

}  // namespace nsbi
