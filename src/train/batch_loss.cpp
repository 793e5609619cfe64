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
      tiles_(runtime.team.size()),
      shard_gradients_(kMaxShards) {}

double BatchLoss::loss(const Floats& weights, const int* rows, int count) {
  return run(weights, rows, count, false);
}

double BatchLoss::loss_and_gradient(const Floats& weights, const int* rows, int count) {
  return run(weights, rows, count, true);
}

std::vector<float> BatchLoss::outputs(const Floats& weights, const int* rows, int count) {
  std::vector<float> values(count);
  sweep(weights, rows, count, false, [&](const Run& run, LossSums& /*sums*/) {
    std::copy_n(run.output, run.cases, values.begin() + run.first);
  });
  return values;
}

void BatchLoss::weighted_gradient(const Floats& weights, const int* rows,
                                  const std::vector<float>& seeds) {
  sweep(weights, rows, static_cast<int>(seeds.size()), true,
        [&](const Run& run, LossSums& /*sums*/) {
          std::copy_n(seeds.begin() + run.first, run.cases, run.seed);
        });
}

TrainingTile& BatchLoss::tile_of(int worker) {
  if (!tiles_[worker]) {
    tiles_[worker] = std::make_unique<TrainingTile>(graph_, tile_rows_, runtime_.kernels);
  }
  return *tiles_[worker];
}

double BatchLoss::run(const Floats& weights, const int* rows, int count, bool with_gradient) {
  Loss::Batch batch{1.0 / count, 0};
  const Head head = [&](const Run& run, LossSums& sums) {
    if (loss_.kind == Loss::kProposal) {
      add_proposal_loss(table_, run.pairs, run.output, run.atoms, batch.share, run.seed, sums);
    } else {
      loss_.add(run.output, run.cases, run.atoms, batch, run.seed, sums);
    }
  };
  // The balance penalty is of the whole batch, so its gradient needs a pass beforehand.
  if (with_gradient && loss_.kind == Loss::kBalanced) {
    batch.imbalance = sweep(weights, rows, count, false, head).imbalance / count;
  }
  return loss_.mean(sweep(weights, rows, count, with_gradient, head), count);
}

LossSums BatchLoss::sweep(const Floats& weights, const int* rows, int count, bool with_gradient,
                          const Head& head) {
  const int atoms = std::min(loss_.atoms, std::max(count, 2));
  const int capacity = tile_rows_ / atoms;
  const int tiles = divide_up(count, capacity);
  const int tile_cases = std::min(capacity, round_up(divide_up(count, tiles), kRowMultiple));
  const int shards = std::min(tiles, atoms > 1 ? kContrastiveShards : kMaxShards);
  // Without a gradient the noise is always the same, or early stopping would follow it.
  const Random noise = noise_.fork(with_gradient ? ++steps_ : 0);
  std::array<LossSums, kMaxShards> totals{};

  runtime_.team.run(shards, [&](std::int64_t shard, int worker) {
    TrainingTile& runner = tile_of(worker);
    Executor& executor = runner.executor();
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
      runner.forward(weights.data(), table_, atoms == 1 ? rows + first : pairs.own.data(),
                     cases * atoms);

      float* seed = executor.gradient(graph_.output());
      std::fill_n(seed, round_up(cases * atoms, kRowMultiple), 0.0F);
      head({first, cases, atoms, pairs, executor.value(graph_.output()), seed}, totals[shard]);
      if (with_gradient) runner.backward(weights.data(), gradient.data());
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
