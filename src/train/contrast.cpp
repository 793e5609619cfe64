#include "train/contrast.h"

#include <algorithm>
#include <cstddef>

namespace nsbi {
namespace {

constexpr double kRandomShare = 0.25;  // of the groups, which are left in random order
// The chance that a cell is not halved again, once there are kLeastCells. It mixes the scales.
constexpr double kStopChance = 0.1;
constexpr std::ptrdiff_t kLeastCells = 16;

struct Keyed {
  float key;
  int row;
  bool operator<(const Keyed& other) const {
    return key < other.key || (key == other.key && row < other.row);
  }
};

// Halves cells along the line through two of their members.
class Splitter {
 public:
  Splitter(const Table& table, int dim, int atoms, std::ptrdiff_t largest_leaf, Random& random)
      : table_(table), dim_(dim), atoms_(atoms), largest_leaf_(largest_leaf), random_(random) {}

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the rows
  void split(Keyed* cell, std::ptrdiff_t groups) {
    if (groups <= 1) return;
    Keyed* end = cell + groups * atoms_;
    if (groups <= largest_leaf_ && random_.uniform() < kStopChance) {
      std::sort(cell, end, [](Keyed a, Keyed b) { return a.row < b.row; });
      return;
    }
    const auto pick = [&] {
      const auto at =
          static_cast<std::ptrdiff_t>(random_.uniform() * static_cast<double>(end - cell));
      return table_.row(rows[cell[at].row]);
    };
    const float* from = pick();
    const float* to = pick();
    for (Keyed* member = cell; member != end; ++member) {
      const float* point = table_.row(rows[member->row]);
      member->key = 0;
      for (int j = 0; j < dim_; ++j) member->key += point[j] * (to[j] - from[j]);
    }
    std::nth_element(cell, cell + groups / 2 * atoms_, end);
    split(cell, groups / 2);
    split(cell + groups / 2 * atoms_, groups - groups / 2);
  }

  std::vector<int> rows;  // in random order; a Keyed holds a position here

 private:
  const Table& table_;
  int dim_;
  int atoms_;
  std::ptrdiff_t largest_leaf_;
  Random& random_;
};

}  // namespace

Contrasts contrast(const int* rows, int count, int first, int cases, int atoms) {
  Contrasts pairs{std::vector<int>(cases * atoms), std::vector<int>(cases * atoms)};
  for (int i = 0; i < cases; ++i) {
    const int start = std::max(std::min((first + i) / atoms * atoms, count - atoms), 0);
    const int end = std::min(start + atoms, count);
    for (int k = 0, other = first + i; k < atoms;
         ++k, other = other + 1 < end ? other + 1 : start) {
      pairs.own[i * atoms + k] = rows[first + i];
      pairs.other[i * atoms + k] = rows[other];
    }
  }
  return pairs;
}

std::vector<int> group_neighbours(std::vector<int> rows, const Table& table, int dim, int atoms,
                                  Random& random) {
  random.shuffle(rows);
  const int groups = static_cast<int>(rows.size()) / atoms;
  std::vector<Keyed> members(static_cast<std::size_t>(groups) * atoms);
  for (std::size_t i = 0; i < members.size(); ++i) members[i].row = static_cast<int>(i);

  Splitter splitter(table, dim, atoms, groups / kLeastCells, random);
  splitter.rows = std::move(rows);
  splitter.split(members.data(), static_cast<std::ptrdiff_t>((1 - kRandomShare) * groups));

  std::vector<int> ordered;
  for (const int group : random.permutation(groups)) {
    for (int k = 0; k < atoms; ++k)
      ordered.push_back(splitter.rows[members[group * atoms + k].row]);
  }
  return ordered;
}

}  // namespace nsbi
