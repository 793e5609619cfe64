// Results do not depend on the number of threads, and threads stop when asked.

#include "diagnostics/c2st.h"
#include "estimator/fit.h"
#include "estimator/query.h"
#include "helpers.h"

namespace nsbi {
namespace {

TEST_CASE("a team runs each task once, many times over") {
  Team team(4);
  for (int round = 0; round < 500; ++round) {
    std::vector<int> runs(round % 9);
    team.run(round % 9, [&](std::int64_t task, int /*worker*/) { ++runs[task]; });
    CHECK(runs == std::vector<int>(round % 9, 1));
  }
}

TEST_CASE("a task's exception reaches the caller, and the team goes on") {
  Team team(3);
  const auto fail = [](std::int64_t task, int /*worker*/) {
    if (task == 5) throw std::range_error("task 5");
  };
  CHECK_THROWS_WITH(team.run(50, fail), "task 5");
  CHECK_NOTHROW(team.run(5, fail));
}

TEST_CASE("an interrupt stops endless tasks on every thread") {
  Team team(3, [] { throw std::runtime_error("interrupted"); });
  const auto endless = [&](std::int64_t /*task*/, int /*worker*/) {
    while (true) team.check_interrupt();
  };
  CHECK_THROWS_WITH(team.run(3, endless), "interrupted");
}

TEST_CASE("fits, draws, densities and C2ST scores are the same on any number of threads") {
  Random random(1);
  const Matrix targets = normal_matrix(2600, 2, random);
  const Matrix context = targets + normal_matrix(2600, 2, random);
  const Domain domain({{}, {}});
  const Split split = hold_out(random.permutation(2600), 0, 130);

  for (const int batch_size : {200, 2300}) {  // the second has more tiles than shards
    const FitSettings settings{
        std::vector<Recipe>(3, {{Family::kNsf, {8}, 2, 1, 4, 3.0, {}}, {2, batch_size, 1e-2, 5}})};
    const auto run = [&](int threads) {
      Team team(threads);
      const Runtime runtime{*available_kernels().back(), team};
      const Job job{
          domain, {targets, context}, split, {context.topRows(99), targets.topRows(99)}, settings};
      const Fit fit = fit_neural({job, job, job}, Random(7), runtime).back();
      Matrix results(1001, 3);
      draw(fit.estimator, context.topRows(7), Random(8), runtime, results.leftCols(2));
      log_density(fit.estimator, targets.topRows(1001), context.topRows(7), runtime,
                  results.col(2));
      const auto scores =
          c2st(targets.topRows(300), context.topRows(300), {3, {6}, 5}, Random(9), runtime);
      return std::tuple(fit.estimator.members.back().network.weights, results, scores[2].auc);
    };
    const auto alone = run(1);
    CHECK((run(2) == alone));
    CHECK((run(5) == alone));
  }
}

}  // namespace
}  // namespace nsbi
