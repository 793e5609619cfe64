#pragma once

#include <cstdint>
#include <vector>

#include "networks/summaries.h"

namespace nsbi {

// families.cpp gives each its name and its function.
enum class Family : std::uint8_t {
  kMaf,
  kNsf,
  kAffineCoupling,
  kSplineCoupling,
  kMdn,
  kField,
  kResidualRatio,
  kPlainRatio,
  kQuadraticRatio
};

struct DensitySpec {
  Family family = Family::kMaf;
  std::vector<int> hidden;
  int transforms = 0;
  int components = 0;
  int bins = 0;
  double tail_bound = 0;
  std::vector<int> embedding;  // widths of an embedding's layers, its output last; empty for none
  std::vector<SummarySpec> summaries = {};  // one for each of a case's sequences
};

struct DensityShape {
  int context;              // columns to condition on
  int continuous;           // columns of the continuous target; may be 0
  std::vector<int> levels;  // of each discrete target
  int counts = 0;
  std::vector<int> elements = {};  // columns of each sequence to condition on too
  int ordered = 0;                 // binned targets that come after the counts
};

// A network whose output is log q(targets | context). A trunk turns the context c, and the
// summaries s of any sequences, into features h. Discrete targets k_1, k_2, ... come first, each
// given those before it, and the continuous targets y come last (as in Boelts et al., 2022):
//
//   h = gated_blocks(A embed(c) + B s),
//   log q = sum_j log q(k_j | h, k_1, ..., k_(j-1)) + log q(y | h, k).
//
// A choice gets a softmax, and a count or an ordered target a discretised mixture of logistics. The
// family gives the last term, which starts out standard normal. A kField differs: see field.h.
//
// Shapes, for n cases: the inputs are c (n x context), a one-hot matrix for each choice (n x
// levels), a bin for each count and ordered target (n x kBinColumns) and y (n x continuous). The
// output is n x 1. Without `random` the network has a graph, but no weights.
Network conditional_density(const DensitySpec& spec, const DensityShape& shape,
                            std::optional<Random> random);

}  // namespace nsbi
