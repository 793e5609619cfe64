#include "estimator/estimator.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/require.h"

namespace nsbi {
namespace {

enum Stream : std::uint8_t { kSplitStream, kWeightStream, kOrderStream };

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
EncodedData encode(const Encoder& encoder, const MatrixView& targets, const MatrixView& context,
                   Team& team) {
  constexpr Index kBlockRows = 256;
  const Index inputs = encoder.input_width();
  const Index levels = encoder.domain.one_hot_width();
  const Index reals = encoder.domain.real_dim();
  const Index width = inputs + levels + reals;
  EncodedData data{Table(targets.rows(), width), Vector(targets.rows())};
  team.run(divide_up(targets.rows(), kBlockRows), [&](Index block, int /*worker*/) {
    const Index first = block * kBlockRows;
    const Index size = std::min(kBlockRows, targets.rows() - first);
    const EncodedContext given = encoder.encode_context(context.middleRows(first, size));
    const Unconstrained free =
        encoder.encode_targets(targets.middleRows(first, size), given.location);
    Eigen::Map<Eigen::MatrixXf> cases(data.table.row(first), width, size);
    cases.topRows(inputs) = given.inputs.transpose().cast<float>();
    cases.middleRows(inputs, levels) = free.one_hot.transpose().cast<float>();
    cases.bottomRows(reals) = free.real.transpose().cast<float>();
    data.log_jacobian.segment(first, size) = free.log_jacobian;
  });
  return data;
}

DensityShape shape_of(const Encoder& encoder) {
  return {encoder.input_width(), encoder.domain.real_dim(), encoder.domain.level_counts()};
}

}  // namespace

void Estimator::check() const {
  encoder.check();
  const DensityShape shape = shape_of(encoder);
  if (!network) {
    require(std::all_of(shape.levels.begin(), shape.levels.end(), [](int n) { return n == 1; }),
            "a discrete target has no network");
    return;
  }
  std::vector<int> expected{shape.context};
  expected.insert(expected.end(), shape.levels.begin(), shape.levels.end());
  if (shape.continuous > 0) expected.push_back(shape.continuous);
  std::vector<int> found;
  for (const ValueId input : network->graph.inputs()) found.push_back(network->graph.width(input));
  require(found == expected && network->graph.width(network->graph.output()) == 1,
          "the network does not match its transforms");
}

Fit fit_neural(const Domain& domain, const MatrixView& targets, const MatrixView& context,
               const FitSettings& settings, Random random, Runtime runtime,
               const EpochCallback& on_epoch) {
  const std::vector<int> order =
      random.fork(kSplitStream).permutation(static_cast<int>(targets.rows()));
  const Split split = hold_out(order, 0, settings.validation_rows);
  const Scaling scaling = settings.standardize ? Scaling::kCurved : Scaling::kNone;

  Fit fit;
  fit.estimator.encoder = fit_encoder(domain, targets, context, split, scaling, runtime.team);
  const EncodedData data = encode(fit.estimator.encoder, targets, context, runtime.team);
  const double training_shift = data.mean_log_jacobian(split.training);
  const double validation_shift = data.mean_log_jacobian(split.validation);

  for (int restart = 0; restart < settings.restarts; ++restart) {
    Network network = conditional_density(settings.model, shape_of(fit.estimator.encoder),
                                          random.fork(kWeightStream).fork(restart));
    History history = train(network, data.table, split, settings.training,
                            random.fork(kOrderStream).fork(restart), runtime,
                            [&](int epoch, double loss) {
                              if (on_epoch) on_epoch(epoch, loss - validation_shift);
                            });
    if (restart == 0 || history.best_validation_loss < fit.history.best_validation_loss) {
      fit.estimator.network = std::move(network);
      fit.history = std::move(history);
    }
  }
  for (double& loss : fit.history.training_loss) loss -= training_shift;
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
