#include "estimator/cases.h"

#include "core/require.h"
#include "train/proposal.h"

namespace nsbi {
namespace {

Index width_of(const Encoder& encoder, const Cases& cases) {
  const Index extras = cases.prior.size() > 0 ? proposal_columns(encoder.domain.real_dim()) : 0;
  return encoder.input_width() + encoder.target_width() + extras;
}

}  // namespace

EncodedCases::EncodedCases(const Encoder& encoder, const Cases& cases, Team& team, Index more)
    : encoder_(encoder),
      table_(cases.targets.rows() + more, width_of(encoder, cases)),
      log_jacobian_(cases.targets.rows() + more) {
  if (encoder.elements.width() > 0) table_.sequences.resize(log_jacobian_.size());
  fill(cases, row_numbers(cases.targets.rows()), team);
}

// Block by block, so that the data are never copied whole in double.
void EncodedCases::fill(const Cases& cases, const std::vector<int>& rows, Team& team) {
  constexpr Index kBlockRows = 256;
  const Index count = cases.targets.rows();
  require(static_cast<Index>(rows.size()) == count && cases.context.rows() == count &&
              cases.sequences.size() == (table_.sequences.empty() ? 0 : rows.size()) &&
              cases.targets.cols() == encoder_.domain.dim() &&
              cases.context.cols() == encoder_.context_dim(),
          "the cases do not match the estimator");
  team.run(divide_up(count, kBlockRows), [&](Index block, int /*worker*/) {
    const Index first = block * kBlockRows;
    const Index size = std::min(kBlockRows, count - first);
    const EncodedContext given = encoder_.encode_context(cases.context.middleRows(first, size));
    const EncodedTargets encoded =
        encoder_.encode_targets(cases.targets.middleRows(first, size), given.location);

    Matrix values(size, table_.width());
    const Index inputs = given.inputs.cols() + encoded.inputs.cols();
    values.leftCols(inputs) << given.inputs, encoded.inputs;
    if (cases.prior.size() > 0) {
      const auto prior = cases.prior.middleRows(first, size);
      values.middleCols(inputs, given.location.cols()) = encoder_.linear.whiten(given.location);
      values.rightCols(2) << encoded.log_jacobian - prior.col(0), prior.col(1);
    }
    for (Index i = 0, k = first; i < size; ++i, ++k) {
      Eigen::RowVectorXf::Map(table_.row(rows[k]), values.cols()) = values.row(i).cast<float>();
      log_jacobian_[rows[k]] = encoded.log_jacobian[i];
      if (cases.sequences.empty()) continue;
      const bool repeats = i > 0 && cases.sequences[k].data() == cases.sequences[k - 1].data();
      table_.sequences[rows[k]] =
          repeats ? table_.sequences[rows[k - 1]]
                  : std::make_shared<Sequence>(encoder_.elements.encode(cases.sequences[k]));
    }
  });
}

double EncodedCases::mean_log_jacobian(const std::vector<int>& rows) const {
  double total = 0;
  for (const int row : rows) total += log_jacobian_[row];
  return total / static_cast<double>(rows.size());
}

}  // namespace nsbi
