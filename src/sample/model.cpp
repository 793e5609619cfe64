#include "sample/model.h"

#include <atomic>

#include "core/require.h"
#include "sample/smc.h"

namespace nsbi {
namespace {

// One row that stands for all trials, or a row for each if they have covariates.
Matrix successes(const Term& success, const MatrixView& x) {
  const Index covariates = success.estimator.encoder.context_dim() - success.reference.size();
  require(covariates >= 0 && covariates < x.cols(), "the data do not match the estimator");
  Matrix rows = Matrix::Ones(covariates > 0 ? x.rows() : 1, 1 + covariates);
  rows.rightCols(covariates) = x.topRightCorner(rows.rows(), covariates);
  return rows;
}

}  // namespace

ChainDraws sample_model(const Model& model, const MatrixView& x, const Matrix& prior_draws,
                        const ChainSettings& settings, Random random, Runtime runtime,
                        const std::function<void(double)>& on_progress) {
  const auto bind = [&](const Term& term, const MatrixView& data) {
    return std::make_unique<Likelihood>(term.estimator, term.role, data, term.reference, runtime);
  };
  const auto likelihood = bind(model.likelihood, x);
  const auto success = model.success ? bind(*model.success, successes(*model.success, x)) : nullptr;
  Target target(model.domain,
                {&model.prior, likelihood.get(), success.get(),
                 model.training_prior.blocks.empty() ? nullptr : &model.training_prior});
  return run_chains(target, prior_draws, settings, random, on_progress);
}

std::vector<ChainDraws> sample_data_sets(const Model& model, const MatrixView& x, Index rows,
                                         const Matrix& prior_draws, const ChainSettings& settings,
                                         Random random, Runtime runtime,
                                         const std::function<void(double)>& on_progress) {
  const Index sets = x.rows() / rows;
  std::vector<ChainDraws> results(sets);
  std::atomic<int> done{0};
  const auto sample_one = [&](Index set, Team& team, bool may_report) {
    try {
      results[set] = sample_model(model, x.middleRows(set * rows, rows), prior_draws, settings,
                                  random.fork(set), {runtime, team});
    } catch (const NoLikelihood&) {
      results[set] = {};
    }
    ++done;
    if (on_progress && may_report) on_progress(done);
  };

  if (model.on_calling_thread || sets == 1) {
    for (Index set = 0; set < sets; ++set) sample_one(set, runtime.team, true);
    return results;
  }
  runtime.team.run(sets, [&](Index set, int worker) {
    Team alone(1, [&] { runtime.team.check_interrupt(); });
    sample_one(set, alone, worker == 0);
  });
  return results;
}

}  // namespace nsbi
