#include "train/proposal.h"

namespace nsbi {

// The table holds each target as a residual from the prediction for its own context. Paired with
// another context, it must become a residual from that one's prediction.
void Proposal::load(const Graph& graph, const Slice& slice, const Random& /*noise*/,
                    TrainingTile& tile) const {
  const auto& [own, other] = slice.pairs;
  const Eigen::MatrixXf& locations = columns_.locations;
  tile.load(own.data(), other.data(), static_cast<int>(own.size()));
  // The locations have a column for each column of the last inputs.
  auto input = graph.inputs().rbegin();
  for (Eigen::Index first = locations.cols(); first > 0; ++input) {
    FloatView targets = tile.edit(*input);
    first -= targets.cols();
    for (Eigen::Index j = 0; j < targets.cols(); ++j) {
      for (Eigen::Index i = 0; i < targets.rows(); ++i) {
        targets(i, j) += locations(other[i], first + j) - locations(own[i], first + j);
      }
    }
  }
}

void Proposal::add(const Slice& slice, const float* output, BatchMeans batch, float* seed,
                   LossSums& sums) const {
  const auto& [own, other] = slice.pairs;
  std::vector<float> logits(own.size());
  for (std::size_t i = 0; i < logits.size(); ++i) {
    logits[i] = output[i] + columns_.offsets[other[i]];
  }
  Atomic::add(slice, logits.data(), batch, seed, sums);
  for (std::size_t i = 0; i < logits.size(); i += slice.atoms) {
    const float from_prior = columns_.from_prior[own[i]];
    sums.loss -= from_prior * logits[i];
    seed[i] -= from_prior * static_cast<float>(batch.share);
  }
}

}  // namespace nsbi
