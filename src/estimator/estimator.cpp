#include "estimator/estimator.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/require.h"
#include "models/ratio.h"

namespace nsbi {
namespace {

enum Stream : std::uint8_t { kWeightStream, kEmulatedStream, kRealStream };

struct EncodedData {
  Table table;
  Vector log_jacobian;

  double mean_log_jacobian(const std::vector<int>& rows) const {
    double total = 0;
    for (const int row : rows) total += log_jacobian[row];
    return total / static_cast<double>(rows.size());
  }
};

// Block by block, so that the data are never copied whole in double.
void encode(const Encoder& encoder, const Cases& cases, Index offset, EncodedData& data,
            Team& team) {
  const MatrixView& targets = cases.targets;
  constexpr Index kBlockRows = 256;
  const Index inputs = encoder.input_width();
  const Index outputs = encoder.target_width();
  team.run(divide_up(targets.rows(), kBlockRows), [&](Index block, int /*worker*/) {
    const Index first = block * kBlockRows;
    const Index size = std::min(kBlockRows, targets.rows() - first);
    const EncodedContext given = encoder.encode_context(cases.context.middleRows(first, size));
    const EncodedTargets encoded =
        encoder.encode_targets(targets.middleRows(first, size), given.location);
    Eigen::Map<Eigen::MatrixXf> rows(data.table.row(offset + first), inputs + outputs, size);
    rows << given.inputs.transpose().cast<float>(), encoded.inputs.transpose().cast<float>();
    data.log_jacobian.segment(offset + first, size) = encoded.log_jacobian;
  });
}

// Emulated cases are too many to overfit, so a stall among them is more often noise.
TrainSettings on_emulated(TrainSettings training) {
  training.patience = 2 * std::min(training.patience, std::numeric_limits<int>::max() / 2);
  return training;
}

// The real cases then correct the emulator. The schedule is short enough to reach its low rates,
// and stops early if they are only being memorised.
TrainSettings after_emulated(TrainSettings training) {
  training.learning_rate /= 8;
  training.max_epochs = std::max(training.max_epochs / 4, 1);
  training.patience = std::max(training.patience / 2, 1);
  return training;
}

DensityShape shape_of(const Encoder& encoder) {
  return {encoder.input_width(), encoder.domain.real_dim(), encoder.domain.level_counts(),
          static_cast<int>(encoder.count_warps.size())};
}

}  // namespace

void Estimator::check() const {
  encoder.check();
  const DensityShape shape = shape_of(encoder);
  if (!network) {
    require(shape.counts == 0 &&
                std::all_of(shape.levels.begin(), shape.levels.end(), [](int n) { return n == 1; }),
            "a discrete target has no network");
    return;
  }
  std::vector<int> expected{shape.context};
  expected.insert(expected.end(), shape.levels.begin(), shape.levels.end());
  expected.insert(expected.end(), shape.counts, kBinColumns);
  if (shape.continuous > 0) expected.push_back(shape.continuous);
  std::vector<int> found;
  for (const ValueId input : network->graph.inputs()) found.push_back(network->graph.width(input));
  require(found == expected && network->graph.width(network->graph.output()) == 1,
          "the network does not match its transforms");
}

Fit fit_neural(const Domain& domain, const Cases& real, const Split& split, const Cases& emulated,
               const FitSettings& settings, Random random, Runtime runtime,
               const EpochCallback& on_epoch) {
  Fit fit;
  Encoder& encoder = fit.estimator.encoder;
  const Scaling scaling = settings.standardize ? Scaling::kCurved : Scaling::kNone;
  const bool is_ratio = settings.training.loss.kind != Loss::kLikelihood;
  encoder = is_ratio
                ? fit_plain_encoder(real.targets, real.context, scaling, runtime.team)
                : fit_encoder(domain, real.targets, real.context, split, scaling, runtime.team);
  const Index real_rows = real.targets.rows();
  const Index rows = real_rows + emulated.targets.rows();
  EncodedData data{Table(rows, encoder.input_width() + encoder.target_width()), Vector(rows)};
  encode(encoder, real, 0, data, runtime.team);
  encode(encoder, emulated, real_rows, data, runtime.team);
  if (is_ratio) data.log_jacobian.setZero();
  Split pooled = split;
  for (Index row = real_rows; row < rows; ++row) pooled.training.push_back(static_cast<int>(row));

  const double validation_shift = data.mean_log_jacobian(split.validation);
  const auto report = [&](int epoch, double loss) {
    if (on_epoch) on_epoch(epoch, loss - validation_shift);
  };
  const auto epoch_rows = static_cast<int>(split.training.size());
  for (int restart = 0; restart < settings.restarts; ++restart) {
    const Random streams = random.fork(restart);
    Network network = (is_ratio ? ratio_network : conditional_density)(
        settings.model, shape_of(encoder), streams.fork(kWeightStream));
    History history;
    const auto stage = [&](const Split& rows_of_stage, const TrainSettings& training,
                           Stream stream) {
      const std::size_t before = history.training_loss.size();
      train(network, data.table, rows_of_stage, epoch_rows, training, streams.fork(stream), runtime,
            history, report);
      const double shift = data.mean_log_jacobian(rows_of_stage.training);
      for (std::size_t k = before; k < history.training_loss.size(); ++k) {
        history.training_loss[k] -= shift;
      }
    };
    if (rows > real_rows) {
      stage(pooled, on_emulated(settings.training), kEmulatedStream);
      stage(split, after_emulated(settings.training), kRealStream);
    } else {
      stage(split, settings.training, kRealStream);
    }
    if (restart == 0 || history.best_validation_loss < fit.history.best_validation_loss) {
      fit.estimator.network = std::move(network);
      fit.history = std::move(history);
    }
  }
  for (double& loss : fit.history.validation_loss) loss -= validation_shift;
  fit.history.best_validation_loss -= validation_shift;
  return fit;
}

Estimator fit_linear_gaussian(const Domain& domain, const MatrixView& targets,
                              const MatrixView& context, Team& team) {
  Split all{std::vector<int>(targets.rows()), {}};
  std::iota(all.training.begin(), all.training.end(), 0);
  return {fit_encoder(domain, targets, context, all, Scaling::kLinear, team), std::nullopt};
}

}  // namespace nsbi
