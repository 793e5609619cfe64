#include "estimator/cases.h"

#include "core/require.h"

namespace nsbi {
namespace {

// Cases are encoded this many at a time, so that the data are never copied whole in double.
constexpr Index kBlockRows = 256;

void check_shapes(const Encoder& encoder, const Cases& cases) {
  require(cases.context.rows() == cases.targets.rows() &&
              cases.targets.cols() == encoder.domain.dim() &&
              cases.context.cols() == encoder.context_dim(),
          "the cases do not match the estimator");
}

}  // namespace

EncodedCases::EncodedCases(const Encoder& encoder, const Cases& cases, Team& team, Index more)
    : encoder_(encoder),
      table_(cases.targets.rows() + more, encoder.input_width() + encoder.target_width()),
      log_jacobian_(cases.targets.rows() + more) {
  table_.sequences.resize(encoder.elements.size(), Table::Sequences(log_jacobian_.size()));
  fill(cases, row_numbers(cases.targets.rows()), team);
}

void EncodedCases::fill(const Cases& cases, const std::vector<int>& rows, Team& team) {
  check_shapes(encoder_, cases);
  const Index count = cases.targets.rows();
  require(static_cast<Index>(rows.size()) == count &&
              cases.sequences.size() == table_.sequences.size() * rows.size(),
          "the cases do not match their rows");
  team.run(divide_up(count, kBlockRows), [&](Index block, int /*worker*/) {
    const Index first = block * kBlockRows;
    const Index size = std::min(kBlockRows, count - first);
    const EncodedContext given = encoder_.encode_context(cases.context.middleRows(first, size));
    const EncodedTargets encoded =
        encoder_.encode_targets(cases.targets.middleRows(first, size), given.location);

    Matrix values(size, table_.width());
    values << given.inputs, encoded.inputs;
    for (Index i = 0, k = first; i < size; ++i, ++k) {
      Eigen::RowVectorXf::Map(table_.row(rows[k]), values.cols()) = values.row(i).cast<float>();
      log_jacobian_[rows[k]] = encoded.log_jacobian[i];
      for (std::size_t source = 0; source < table_.sequences.size(); ++source) {
        const SequenceView* own = &cases.sequences[source * count + k];
        Table::Sequences& held = table_.sequences[source];
        const bool repeats = i > 0 && own->size() > 0 && own->data() == own[-1].data();
        held[rows[k]] = repeats
                            ? held[rows[k - 1]]
                            : std::make_shared<Sequence>(encoder_.elements[source].encode(*own));
      }
    }
  });
}

double EncodedCases::mean_log_jacobian(const std::vector<int>& rows) const {
  double total = 0;
  for (const int row : rows) total += log_jacobian_[row];
  return total / static_cast<double>(rows.size());
}

Proposal::Columns proposal_columns(const Encoder& encoder, const Cases& cases,
                                   const MatrixView& prior) {
  check_shapes(encoder, cases);
  const Index count = cases.targets.rows();
  require(prior.rows() == count && prior.cols() == 2, "the prior does not match the cases");
  Proposal::Columns columns;
  const Index ordered = encoder.domain.ordered_dim();
  const Index reals = encoder.linear.intercept.size() - ordered;
  columns.locations.setZero(count, kBinColumns * ordered + reals);
  columns.offsets.resize(count);
  columns.from_prior = prior.col(1).cast<float>();
  for (Index first = 0; first < count; first += kBlockRows) {
    const Index size = std::min(kBlockRows, count - first);
    const Matrix location = encoder.encode_context(cases.context.middleRows(first, size)).location;
    const Vector log_jacobian =
        encoder.encode_targets(cases.targets.middleRows(first, size), location).log_jacobian;
    const Eigen::MatrixXf white = encoder.linear.whiten(location).cast<float>();
    auto locations = columns.locations.middleRows(first, size);
    // A bin's centre and top move with the prediction, and its width does not.
    for (Index k = 0; k < ordered; ++k) {
      locations.middleCols(kBinColumns * k, 2) = white.col(k).replicate(1, 2);
    }
    locations.rightCols(reals) = white.rightCols(reals);
    columns.offsets.segment(first, size) =
        (log_jacobian - prior.col(0).segment(first, size)).cast<float>();
  }
  return columns;
}

}  // namespace nsbi
