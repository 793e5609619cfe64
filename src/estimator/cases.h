#pragma once

#include "estimator/encoder.h"
#include "train/table.h"

namespace nsbi {

// Paired rows, all finite and with targets within their domain.
struct Cases {
  MatrixView targets;
  MatrixView context;
  // For Loss::kProposal only. The log-prior of each target, and 1 where it was drawn from that
  // prior.
  Matrix prior = {};
};

// The real cases and then the emulated ones, as a network reads them.
struct EncodedCases {
  EncodedCases(const Encoder& encoder, const Cases& real, const Cases& emulated, Team& team);

  double mean_log_jacobian(const std::vector<int>& rows) const;

  Table table;
  Vector log_jacobian;
};

}  // namespace nsbi
