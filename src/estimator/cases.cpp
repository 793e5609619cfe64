#include "estimator/cases.h"

#include "train/proposal.h"

namespace nsbi {
namespace {

Index width_of(const Encoder& encoder, const Cases& cases) {
  const Index extras = cases.prior.size() > 0 ? proposal_columns(encoder.domain.real_dim()) : 0;
  return encoder.input_width() + encoder.target_width() + extras;
}

// Block by block, so that the data are never copied whole in double.
void encode(const Encoder& encoder, const Cases& cases, Index offset, EncodedCases& data,
            Team& team) {
  constexpr Index kBlockRows = 256;
  const MatrixView& targets = cases.targets;
  team.run(divide_up(targets.rows(), kBlockRows), [&](Index block, int /*worker*/) {
    const Index first = block * kBlockRows;
    const Index size = std::min(kBlockRows, targets.rows() - first);
    const EncodedContext given = encoder.encode_context(cases.context.middleRows(first, size));
    const EncodedTargets encoded =
        encoder.encode_targets(targets.middleRows(first, size), given.location);
    data.log_jacobian.segment(offset + first, size) = encoded.log_jacobian;

    Matrix rows(size, data.table.width());
    const Index inputs = given.inputs.cols() + encoded.inputs.cols();
    rows.leftCols(inputs) << given.inputs, encoded.inputs;
    if (cases.prior.size() > 0) {
      const auto prior = cases.prior.middleRows(first, size);
      rows.middleCols(inputs, given.location.cols()) = encoder.linear.whiten(given.location);
      rows.rightCols(2) << encoded.log_jacobian - prior.col(0), prior.col(1);
    }
    Eigen::MatrixXf::Map(data.table.row(offset + first), rows.cols(), size) =
        rows.transpose().cast<float>();
  });
}

}  // namespace

EncodedCases::EncodedCases(const Encoder& encoder, const Cases& real, const Cases& emulated,
                           Team& team)
    : table(real.targets.rows() + emulated.targets.rows(), width_of(encoder, real)),
      log_jacobian(real.targets.rows() + emulated.targets.rows()) {
  encode(encoder, real, 0, *this, team);
  encode(encoder, emulated, real.targets.rows(), *this, team);
}

double EncodedCases::mean_log_jacobian(const std::vector<int>& rows) const {
  double total = 0;
  for (const int row : rows) total += log_jacobian[row];
  return total / static_cast<double>(rows.size());
}

}  // namespace nsbi
