// The Markov transitions by themselves: what they cost, and the moments of their draws.

#include "helpers.h"
#include "sample/transition.h"

namespace nsbi {
namespace {

struct Run {
  Matrix draws;
  double evaluations;  // for each draw
};

// `evaluate` fills in the rest of a state from its point.
template <class Evaluate>
Run run_chain(Transition& transition, Index dim, int draws, Random random,
              const Evaluate& evaluate) {
  constexpr int kWarmUp = 200;
  State state{normal_vector(dim, random), 0, {}};
  evaluate(state);
  State answer;
  Run run{Matrix(draws, dim), 0};
  for (int k = -kWarmUp; k < draws; ++k) {
    transition.begin(state, k < 0, random, answer.point);
    do {
      evaluate(answer);
      if (k >= 0) run.evaluations += 1.0 / draws;
    } while (!transition.resume(answer, random, state, answer.point));
    if (k >= 0) run.draws.row(k) = state.point;
  }
  return run;
}

void standard_normal(State& state) {
  state.log_density = -state.point.squaredNorm() / 2;
  state.gradient = -state.point;
}

TEST_CASE("NUTS draws from a standard normal, and sees each turn within a few steps") {
  constexpr int kDim = 8;
  constexpr int kChains = 20;
  constexpr int kDraws = 250;
  Matrix draws(kChains * kDraws, kDim);
  // A turn hides between subtrees only at some step sizes, and each chain tunes its own.
  for (int chain = 0; chain < kChains; ++chain) {
    const auto nuts = nuts_sampler(kDim);
    const Run run = run_chain(*nuts, kDim, kDraws, Random(chain), standard_normal);
    CHECK(run.evaluations < 8);
    CHECK(nuts->divergences() == 0);
    draws.middleRows(chain * kDraws, kDraws) = run.draws;
  }
  CHECK(draws.colwise().mean().cwiseAbs().maxCoeff() < 0.05);
  CHECK(largest_gap(draws.transpose() * draws / draws.rows(), Matrix::Identity(kDim, kDim)) < 0.1);
  CHECK(std::abs(draws.array().square().square().mean() - 3) < 0.25);
}

}  // namespace
}  // namespace nsbi
