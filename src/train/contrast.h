#pragma once

#include <vector>

#include "core/random.h"
#include "train/table.h"

namespace nsbi {

// For each of a tile's pairs, the row of the data and the row of the parameters.
struct Contrasts {
  std::vector<int> own;
  std::vector<int> other;
};

// Cuts a batch of `count` rows into groups of `atoms`, and pairs each of `cases` rows from `first`
// with itself and then with the rest of its group. A last group that is short overlaps another.
Contrasts contrast(const int* rows, int count, int first, int cases, int atoms);

// Orders `rows` so that most groups of `atoms` are neighbours in the table's first `dim` columns,
// at scales from the whole prior to the nearest cases, and drops those left over.
//
// Against random parameters a narrow posterior is too easy to pick out, and its shape is never
// learned. The groups depend on the parameters alone, so the atomic loss keeps its optimum.
std::vector<int> group_neighbours(std::vector<int> rows, const Table& table, int dim, int atoms,
                                  Random& random);

}  // namespace nsbi
