#pragma once

#include "estimator/encoder.h"
#include "train/table.h"

namespace nsbi {

// Paired rows, all finite and with targets within their domain.
struct Cases {
  MatrixView targets;
  MatrixView context;
  Sequences sequences = {};  // none, or one for each row
  // For Loss::kProposal only. Each target's log-prior, and 1 where it was drawn from that prior.
  Matrix prior = {};
};

// Cases as a network reads them.
class EncodedCases {
 public:
  // Holds `cases`, and has room for `more` rows after them. `encoder` must outlive it.
  EncodedCases(const Encoder& encoder, const Cases& cases, Team& team, Index more = 0);

  // Puts case i in row rows[i].
  void fill(const Cases& cases, const std::vector<int>& rows, Team& team);

  const Table& table() const { return table_; }
  const Vector& log_jacobian() const { return log_jacobian_; }
  double mean_log_jacobian(const std::vector<int>& rows) const;

 private:
  const Encoder& encoder_;
  Table table_;
  Vector log_jacobian_;
};

}  // namespace nsbi
