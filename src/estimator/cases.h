#pragma once

#include "estimator/encoder.h"
#include "train/proposal.h"
#include "train/table.h"

namespace nsbi {

// Paired rows, all finite and with targets within their domain.
struct Cases {
  MatrixView targets;
  MatrixView context;
  Sequences sequences = {};  // none, or one for each row
};

// Gives new training cases for each epoch: new simulations, or the same ones with new gaps.
class CaseSource {
 public:
  virtual ~CaseSource() = default;
  // As many cases as the split trains on, valid until the next call. Runs on the calling thread.
  virtual Cases next() = 0;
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

// What a Proposal needs for these cases. `prior` has two columns: each target's log-prior, and 1
// where it was drawn from that prior.
Proposal::Columns proposal_columns(const Encoder& encoder, const Cases& cases,
                                   const MatrixView& prior);

}  // namespace nsbi
