#pragma once

#include <Eigen/SparseCore>
#include <vector>

#include "sample/model.h"

namespace nsbi {

using Sparse = Eigen::SparseMatrix<double>;

// Maps a linear predictor to a parameter: by a logistic function with two finite ends, and by an
// exponential with one.
struct Link {
  double lower;
  double upper;
  double least;  // beyond these two values the likelihood is held at what it is there
  double most;
  double scale;  // the predictor's spread under the fit's prior
};

// Some values that all groups share, with their prior.
struct Shared {
  Domain domain;
  FactorMaker prior;
};

// The effects of one grouping: a matrix of `levels` by `width`, whose rows are normal around zero.
struct Term {
  Index levels;
  Index width;
  Shared spread;  // the sds, and then the correlations below the diagonal, by column
  Vector start;   // of those
};

// A cell is a set of rows of data with the same predictors, and so the same parameters. The cells'
// linear predictors are a matrix with a column for each parameter. Column after column, it is
//
//   offsets + effects * [the fixed values; each term's effects, column after column].
struct Design {
  std::vector<Rows> cells;
  std::vector<int> block_of;  // for each cell, its level of the finest grouping
  std::vector<Link> links;
  Sparse effects;
  Vector offsets;
  Shared fixed;
  Matrix fixed_draws;  // from their prior
  Matrix starts;       // rows of fixed values at which the data may be likely
  std::vector<Term> terms;

  Index cell_count() const { return static_cast<Index>(cells.size()); }
  Index parameters() const { return static_cast<Index>(links.size()); }
};

}  // namespace nsbi
