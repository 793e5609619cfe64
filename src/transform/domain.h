#pragma once

#include <vector>

#include "core/matrix.h"
#include "transform/interval.h"

namespace nsbi {

// The values that one column of a target can take.
struct Margin {
  Interval interval;
  std::vector<double> levels;  // sorted; makes the column discrete
  int simplex = 0;             // adjacent columns that share a positive number here sum to one
  bool whole = false;          // the whole numbers of the interval: a count
  bool optional = false;       // NaN is allowed too, and has probability one: the value is absent
  bool ordered = false;        // of levels or whole numbers: neighbours have similar probabilities
};

// A target in coordinates without constraints.
struct Unconstrained {
  // The positions of the ordered columns (see ordered.h), and then the continuous columns, less the
  // last of each simplex.
  Matrix real;
  Matrix one_hot;  // the other columns with levels, side by side
  Matrix counts;   // the binned columns: counts as they are, and optional values freed of bounds
  Vector log_jacobian;  // of the map to `real`; -Inf outside the domain
};

// The set that a target lies in. Densities are modelled in its free coordinates, so that no mass
// leaks out of it.
class Domain {
 public:
  Domain() = default;
  explicit Domain(std::vector<Margin> margins);

  const std::vector<Margin>& margins() const { return margins_; }
  Index dim() const { return static_cast<Index>(margins_.size()); }
  int real_dim() const { return real_dim_; }  // of the continuous columns
  int ordered_dim() const { return static_cast<int>(ordered_.size()); }
  int free_dim() const { return ordered_dim() + real_dim_; }  // of Unconstrained::real
  const Margin& ordered_margin(Index k) const { return margins_[ordered_[k]]; }
  const std::vector<int>& level_counts() const { return level_counts_; }
  // The columns that are whole or optional, and not ordered. Each is modelled by the mass of a bin.
  const std::vector<Index>& count_columns() const { return counts_; }
  int one_hot_width() const { return one_hot_width_; }

  // Places values that lie on a bound just beyond the nearest of `targets` that does not. At their
  // true image, infinity, a few rounded values would outweigh all others.
  void set_edges(const MatrixView& targets);

  Unconstrained unconstrain(const MatrixView& targets) const;
  // Rounds the positions. Leaves the count columns unset: they are evaluated, and never drawn.
  Matrix constrain(const Matrix& real, const Matrix& one_hot) const;
  Vector log_jacobian_of_constrain(const Matrix& real) const;  // up to a constant

 private:
  // A discrete column, an interval or a whole simplex.
  struct Block {
    Index column;
    Index size;
    Index start;  // in `real` or `one_hot`
  };

  std::vector<Margin> margins_;
  std::vector<Block> discrete_;
  std::vector<Block> intervals_;
  std::vector<Block> simplices_;
  std::vector<Index> counts_;
  std::vector<Index> ordered_;
  std::vector<int> level_counts_;
  int real_dim_ = 0;
  int one_hot_width_ = 0;
};

}  // namespace nsbi
