#pragma once

#include <cstddef>

#include "train/contrast.h"
#include "train/tile.h"

namespace nsbi {

// The cases of a batch that run at once: `cases` of them, from position `first`.
struct Slice {
  const int* rows;  // of the table, one for each case
  int first;
  int cases;
  int atoms;        // the graph's outputs for each case, which are adjacent
  Contrasts pairs;  // empty if there is one atom
};

// Totals over the cases seen so far.
struct LossSums {
  double loss = 0;
  double statistic = 0;  // for a penalty on the mean of a whole batch
};

// What one case's gradient needs to know of its batch.
struct BatchMeans {
  double share;      // 1 / cases
  double statistic;  // set only if the objective has_batch_penalty()
};

// What training minimises: how a batch is fed to the graph, and the loss of its outputs. All
// threads share one objective, so it never changes.
class Objective {
 public:
  virtual ~Objective() = default;

  // Fills the tile's inputs. `noise` gives a stream for each position in the batch.
  virtual void load(const Graph& /*graph*/, const Slice& slice, const Random& /*noise*/,
                    TrainingTile& tile) const {
    if (slice.atoms == 1) {
      tile.load(slice.rows, slice.rows, slice.cases);
    } else {
      tile.load(slice.pairs.other.data(), slice.pairs.own.data(), slice.cases * slice.atoms);
    }
  }
  // Adds the slice to `sums`, and sets `seed` to d(the batch's mean loss) / d(output).
  virtual void add(const Slice& slice, const float* output, BatchMeans batch, float* seed,
                   LossSums& sums) const = 0;
  virtual double mean(const LossSums& sums, int count) const { return sums.loss / count; }

  // With more than one atom, a case's own pair of parameters and data is followed by the same data
  // with the parameters of other cases.
  virtual int atoms() const { return 1; }
  // Rows are batched in groups of this many, whose parameters are close: see group_neighbours().
  virtual int neighbours() const { return 1; }
  // The held-out rows are repeated until there are this many.
  virtual std::size_t least_validation_rows() const { return 0; }
  // Whether each gradient needs a pass beforehand, for BatchMeans::statistic.
  virtual bool has_batch_penalty() const { return false; }
  // Whether the loss is minus a log-density, so that a Jacobian takes it to the user's units.
  virtual bool has_units() const { return false; }
};

}  // namespace nsbi
