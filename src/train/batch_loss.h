#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/runtime.h"
#include "train/max_likelihood.h"

namespace nsbi {

// The mean over a table's rows of an objective on a graph's output, and its gradient.
//
// A batch is cut into shards by its size alone, and the shards are summed in order, so the result
// does not depend on the number of threads.
class BatchLoss {
 public:
  // The native executor runs up to `cached_rows` at once, a multiple of kRowMultiple. The graph,
  // the table and the objective must outlive this.
  BatchLoss(const Graph& graph, const Table& table, int cached_rows, Runtime runtime,
            const Objective& objective = *kMaxLikelihood, Random noise = Random(0));

  double loss(const WeightVector& weights, const int* rows, int count);
  // Leaves the loss's gradient in gradient().
  double loss_and_gradient(const WeightVector& weights, const int* rows, int count);
  WeightVector& gradient() { return shard_gradients_.front(); }

  // Call this after the table has changed.
  void reload();

  // For a loss that couples rows: the graph's output for each of them, and then the gradient of the
  // outputs' sum with the given weights. The objective must have one atom, and add no noise.
  std::vector<float> outputs(const WeightVector& weights, const int* rows, int count);
  void weighted_gradient(const WeightVector& weights, const int* rows,
                         const std::vector<float>& seeds);

 private:
  using Head = std::function<void(const Slice&, const float* output, float* seed, LossSums&)>;

  double run(const WeightVector& weights, const int* rows, int count, bool with_gradient);
  LossSums sweep(const WeightVector& weights, const int* rows, int count, bool with_gradient,
                 const Head& head);
  TrainingTile& tile_of(int worker);

  const Graph& graph_;
  const Table& table_;
  int cached_rows_;
  int tile_rows_ = 0;
  Runtime runtime_;
  const Objective& objective_;
  Random noise_;
  std::uint64_t steps_ = 0;
  std::vector<std::unique_ptr<TrainingTile>> tiles_;
  std::vector<WeightVector> shard_gradients_;
};

}  // namespace nsbi
