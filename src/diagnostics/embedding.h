#pragma once

#include <algorithm>
#include <memory>

#include "backend/evaluator.h"
#include "core/matrix.h"
#include "core/require.h"
#include "estimator/estimator.h"
#include "native/view.h"

namespace nsbi {

// What the members' perceptron embeddings make of each row of data, side by side. There are no
// columns if the estimator has no such embedding. The data are a ratio's targets, which are its
// second input, and a density's context, which is its first.
inline Matrix embed_rows(const Estimator& estimator, const MatrixView& rows, bool is_ratio,
                         Backend backend) {
  constexpr Index kTileRows = 256;
  const Encoder& encoder = estimator.encoder;
  require(rows.cols() == (is_ratio ? encoder.domain.dim() : encoder.context_dim()),
          "the data do not match the estimator");
  Matrix summaries(rows.rows(), 0);
  for (const Member& member : estimator.members) {
    const Graph& graph = member.network.graph;
    const auto output = std::find_if(graph.nodes().begin(), graph.nodes().end(),
                                     [](const Node& n) { return n.name == "embedding.output"; });
    if (output == graph.nodes().end()) continue;
    const Index width = graph.width(output->y);
    summaries.conservativeResize(Eigen::NoChange, summaries.cols() + width);
    const std::unique_ptr<Evaluator> embedding =
        evaluator(member.network, {{}, {output->y}}, kTileRows, backend);
    for (Index first = 0; first < rows.rows(); first += kTileRows) {
      const Index size = std::min(kTileRows, rows.rows() - first);
      const Matrix tile = rows.middleRows(first, size);
      load(*embedding, {graph.inputs().at(is_ratio ? 1 : 0)},
           is_ratio ? encoder.encode_targets(tile, Matrix(size, 0)).inputs
                    : encoder.encode_context(tile).inputs);
      embedding->forward(static_cast<int>(size));
      summaries.middleRows(first, size).rightCols(width) = unload(*embedding, {output->y}, size);
    }
  }
  return summaries;
}

}  // namespace nsbi
