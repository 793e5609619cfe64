#include "sample/model.h"

#include <atomic>

#include "core/require.h"
#include "sample/smc.h"

namespace nsbi {

Factors Model::factors(Rows data_set, Runtime runtime) const {
  Factors made;
  for (const FactorMaker& make : makers) made.push_back(make(data_set, runtime));
  return made;
}

ChainDraws sample_model(const Model& model, const Domain& domain, Rows data_set,
                        const Matrix& prior_draws, const ChainSettings& settings, Random random,
                        Runtime runtime, const std::function<void(double)>& on_progress) {
  Target target(domain, model.factors(data_set, runtime));
  return run_chains(target, prior_draws, settings, random, on_progress);
}

std::vector<ChainDraws> sample_data_sets(const Model& model, const Domain& domain, Index rows,
                                         const Matrix& prior_draws, const ChainSettings& settings,
                                         Random random, Runtime runtime,
                                         const std::function<void(double)>& on_progress) {
  require(rows > 0, "a data set has no rows");
  const Index sets = model.rows / rows;
  std::vector<ChainDraws> results(sets);
  std::atomic<int> done{0};
  const auto sample_one = [&](Index set, Team& team, bool may_report) {
    try {
      results[set] = sample_model(model, domain, {set * rows, (set + 1) * rows}, prior_draws,
                                  settings, random.fork(set), {runtime, team});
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
