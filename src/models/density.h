#pragma once

#include <cstdint>
#include <vector>

#include "models/summaries.h"

namespace nsbi {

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
  SummarySpec summary = {};
};

struct DensityShape {
  int context;              // columns to condition on
  int continuous;           // columns of the continuous target; may be 0
  std::vector<int> levels;  // of each discrete target
  int counts = 0;
  int elements = 0;  // columns of a sequence to condition on too
};

// A network whose output is log q(targets | context). Its inputs are the context, a one-hot matrix
// for each discrete target, a bin for each count and then the continuous target, which starts out
// standard normal. A kField differs: see field.h.
Network conditional_density(const DensitySpec& spec, const DensityShape& shape, Random random);

}  // namespace nsbi
