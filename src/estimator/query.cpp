#include "estimator/query.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>

#include "backend/cases.h"
#include "core/require.h"
#include "estimator/ensemble.h"

namespace nsbi {
namespace {

// Few enough that a tile's buffers stay in cache. Each tile has its own random stream.
constexpr int kTileRows = 96;

// One thread's view of the estimator, at one tile of rows that are grouped by context.
class Tile {
 public:
  Tile(const Estimator& estimator, const MatrixView& contexts, Index group, Index capacity,
       Backend backend)
      : encoder_(estimator.encoder),
        contexts_(contexts),
        group_(group),
        capacity_(capacity),
        networks_(estimator, static_cast<int>(capacity), backend) {}

  void move_to(Index first_row, Index rows) {
    rows_ = rows;
    const Index first = first_row / group_;
    const Index count = (first_row + rows - 1) / group_ - first + 1;
    if (count == 1 && first == sole_context_) return;
    sole_context_ = count == 1 ? first : -1;

    std::vector<int> context_of(capacity_);
    for (Index i = 0; i < rows; ++i) {
      context_of[i] = static_cast<int>((first_row + i) / group_ - first);
    }
    EncodedContext encoded =
        encoder_.encode_context(contexts_.block(first, 0, count, encoder_.context_dim()));
    const Index summaries = contexts_.cols() - encoder_.context_dim();
    encoded.inputs.conservativeResize(count, encoded.inputs.cols() + summaries);
    encoded.inputs.rightCols(summaries) = contexts_.middleRows(first, count).rightCols(summaries);
    location_ = take_rows(encoded.location, context_of.data(), capacity_);
    networks_.condition(encoded.inputs, context_of);
  }

  Vector log_density(const MatrixView& targets) {
    const EncodedTargets encoded = encoder_.encode_targets(targets, location_.topRows(rows_));
    return finite_or_impossible(encoded.log_jacobian + networks_.log_density(encoded.inputs));
  }

  Matrix draw(Random random) {
    const Index levels = encoder_.domain.one_hot_width();
    const Index reals = encoder_.domain.real_dim();
    Matrix white(rows_, encoder_.domain.free_dim());
    const auto bin_of = [&](int row, Index target, double value) {
      white(row, target) = value;
      return encoder_.round_ordered(white, location_, row, target);
    };
    const Matrix draws = networks_.draw(static_cast<int>(rows_), random, bin_of);
    white.rightCols(reals) = draws.rightCols(reals);
    for (Index j = white.cols() - reals; j < white.cols(); ++j) {
      for (Index i = 0; i < rows_; ++i) {
        // A float32 draw is spread over its rounding interval, or large samples would have ties.
        white(i, j) *= 1 + (random.uniform() - 0.5) * 0x1p-23;
      }
    }
    return encoder_.decode_targets(white, draws.leftCols(levels), location_.topRows(rows_));
  }

 private:
  const Encoder& encoder_;
  const MatrixView& contexts_;
  Index group_;
  Index capacity_;
  Ensemble networks_;
  Index sole_context_ = -1;  // the context of all rows, if they share one
  Index rows_ = 0;
  Matrix location_;
};

void for_each_tile(const Estimator& estimator, const MatrixView& contexts, Index rows,
                   Index tile_rows, Runtime runtime,
                   const std::function<void(Tile&, Index, Index)>& work) {
  require(contexts.cols() == estimator.encoder.context_dim() + estimator.summary_width() &&
              contexts.rows() > 0 && rows % contexts.rows() == 0,
          "the contexts do not match the estimator");
  std::vector<std::unique_ptr<Tile>> tiles(runtime.team.size());
  runtime.team.run(divide_up(rows, tile_rows), [&](Index number, int worker) {
    if (!tiles[worker]) {
      tiles[worker] = std::make_unique<Tile>(estimator, contexts, rows / contexts.rows(),
                                             std::min(rows, tile_rows), runtime);
    }
    const Index first = number * tile_rows;
    const Index size = std::min(tile_rows, rows - first);
    tiles[worker]->move_to(first, size);
    work(*tiles[worker], first, size);
  });
}

}  // namespace

Matrix summarise(const Estimator& estimator, const Sequences& sequences, Runtime runtime) {
  constexpr Index kGroup = 64;
  require(estimator.summary_width() > 0, "the estimator reads no sequences");
  const std::vector<ElementFormat>& formats = estimator.encoder.elements;
  require(sequences.size() % formats.size() == 0, "a case lacks one of its sequences");
  const auto count = static_cast<Index>(sequences.size() / formats.size());
  Matrix summaries(count, estimator.summary_width());
  runtime.team.run(divide_up(count, kGroup), [&](Index group, int /*worker*/) {
    std::deque<Sequence> encoded;
    std::vector<std::vector<const Sequence*>> pointers(formats.size());
    for (std::size_t source = 0; source < formats.size(); ++source) {
      for (Index i = group * kGroup; i < std::min(count, (group + 1) * kGroup); ++i) {
        encoded.push_back(formats[source].encode(sequences[source * count + i]));
        pointers[source].push_back(&encoded.back());
      }
    }
    Index column = 0;
    for (const auto& [network, share] : estimator.members) {
      const Eigen::MatrixXf own = summaries_of(network, pointers, runtime);
      summaries.block(group * kGroup, column, own.rows(), own.cols()) = own.cast<double>();
      column += own.cols();
    }
  });
  return summaries;
}

void log_density(const Estimator& estimator, const MatrixView& targets, const MatrixView& contexts,
                 Runtime runtime, Eigen::Ref<Vector> result) {
  require(targets.cols() == estimator.encoder.domain.dim() && targets.rows() == result.size(),
          "the targets do not match the estimator");
  for_each_tile(estimator, contexts, targets.rows(), estimator.tile_rows(kTileRows, runtime),
                runtime, [&](Tile& tile, Index first, Index size) {
                  result.segment(first, size) = tile.log_density(targets.middleRows(first, size));
                });
}

void draw(const Estimator& estimator, const MatrixView& contexts, Random random, Runtime runtime,
          Eigen::Ref<Matrix> draws) {
  require(draws.cols() == estimator.encoder.domain.dim() && estimator.encoder.count_warps.empty(),
          "the draws do not match the estimator");
  for_each_tile(estimator, contexts, draws.rows(), estimator.tile_rows(kTileRows, runtime), runtime,
                [&](Tile& tile, Index first, Index size) {
                  const Matrix values = tile.draw(random.fork(first));
                  const Index group = draws.rows() / contexts.rows();
                  for (Index i = 0; i < size; ++i) {
                    const Index row = first + i;
                    draws.row(row / group + row % group * contexts.rows()) = values.row(i);
                  }
                });
}

Matrix pilot_draws(const Estimator& estimator, const MatrixView& contexts, Index n,
                   Runtime runtime) {
  Matrix draws(contexts.rows() * n, estimator.encoder.domain.dim());
  for_each_tile(estimator, contexts, draws.rows(), n, runtime,
                [&](Tile& tile, Index first, Index size) {
                  draws.middleRows(first, size) = tile.draw(Random(0));
                });
  return draws;
}

Matrix redraw_reals(const Estimator& estimator, const MatrixView& targets, Random random,
                    Runtime runtime) {
  const Encoder& encoder = estimator.encoder;
  require(targets.cols() == encoder.domain.dim(), "the targets do not match the estimator");
  const Index reals = encoder.domain.real_dim();
  const Index tile_rows = estimator.tile_rows(kTileRows, runtime);
  const EncodedContext context =
      encoder.encode_context(Matrix::Zero(tile_rows, encoder.context_dim()));
  std::vector<std::unique_ptr<Ensemble>> networks(runtime.team.size());
  Matrix draws(targets.rows(), targets.cols());
  runtime.team.run(divide_up(targets.rows(), tile_rows), [&](Index number, int worker) {
    if (!networks[worker]) {
      networks[worker] = std::make_unique<Ensemble>(estimator, static_cast<int>(tile_rows), runtime,
                                                    Ensemble::kMixture, true);
    }
    const Index first = number * tile_rows;
    const Index size = std::min(tile_rows, targets.rows() - first);
    const Matrix location = context.location.topRows(size);
    const Matrix encoded = encoder.encode_targets(targets.middleRows(first, size), location).inputs;
    Matrix given(size, context.inputs.cols() + encoded.cols() - reals);
    given << context.inputs.topRows(size), encoded.leftCols(encoded.cols() - reals);
    networks[worker]->condition(given, row_numbers(size));
    Random stream = random.fork(first);
    const Matrix white = networks[worker]->draw(static_cast<int>(size), stream).rightCols(reals);
    draws.middleRows(first, size) = encoder.decode_targets(white, encoded, location);
  });
  return draws;
}

}  // namespace nsbi
