#include "train/proposal.h"

namespace nsbi {

void load_proposals(const Graph& graph, const Table& table, const Contrasts& pairs,
                    TrainingTile& tile) {
  const auto count = static_cast<int>(pairs.own.size());
  tile.load(pairs.own.data(), pairs.other.data(), count);

  std::size_t inputs = 0;
  for (const ValueId input : graph.inputs()) inputs += graph.width(input);
  const auto reals = static_cast<Eigen::Index>(table.width() - inputs) - proposal_columns(0);
  FloatView targets = tile.edit(graph.inputs().back());
  for (int i = 0; i < count; ++i) {
    const float* from = table.row(pairs.other[i]) + inputs;
    const float* to = table.row(pairs.own[i]) + inputs;
    for (Eigen::Index j = 0; j < reals; ++j) targets(i, j) += from[j] - to[j];
  }
}

void add_proposal_loss(const Table& table, const Contrasts& pairs, const float* output, int atoms,
                       double share, float* seed, LossSums& sums) {
  const std::size_t last = table.width() - 1;
  std::vector<float> logits(pairs.own.size());
  for (std::size_t i = 0; i < logits.size(); ++i) {
    logits[i] = output[i] + table.row(pairs.other[i])[last - 1];
  }
  const Loss loss{Loss::kProposal, atoms};
  loss.add(logits.data(), static_cast<int>(logits.size()) / atoms, atoms, {share, 0}, seed, sums);
  for (std::size_t i = 0; i < logits.size(); i += atoms) {
    const float from_prior = table.row(pairs.own[i])[last];
    sums.loss -= from_prior * logits[i];
    seed[i] -= from_prior * static_cast<float>(share);
  }
}

}  // namespace nsbi
