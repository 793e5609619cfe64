#include "multilevel/sampler.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/require.h"
#include "multilevel/joint.h"
#include "sample/smc.h"
#include "sample/transition.h"

namespace nsbi {
namespace {

constexpr int kStartsTried = 24;  // by each chain
constexpr int kNewtonSteps = 30;
constexpr int kDepth = 10;
constexpr int kFirstDepth = 4;   // far from the posterior, a long trajectory is wasted
constexpr int kMeasured = 8;     // positions, for each whitening
constexpr double kOutdone = 20;  // a chain that starts this far below another has a minor mode

// The best of a few starts, and then Newton's steps from it. Gives the log-density that it reached.
double climb(Joint& joint, Index starts, Random& random, Position& position) {
  double best = -kInfinity;
  const auto improves = [&](const Position& other) {
    const double value = joint.log_density(other);
    if (!(value > best)) return false;
    best = value;
    position = other;
    return true;
  };
  const std::vector<int> order = random.permutation(static_cast<int>(starts));
  for (Index k = 0; k < starts && (k < kStartsTried || best == -kInfinity); ++k) {
    improves(joint.start(order[k]));
  }
  if (best == -kInfinity) throw NoLikelihood();

  for (int step = 0; step < kNewtonSteps; ++step) {
    const double before = best;
    joint.measure(position);
    joint.rewhiten();
    Position next = joint.mode(position);
    for (int halving = 0; halving < 8 && !improves(next); ++halving) {
      next.coefficients = (next.coefficients + position.coefficients) / 2;
    }
    // A draw lies lower than the mode by half the number of coefficients.
    if (best - before < 0.05 * static_cast<double>(position.coefficients.size())) break;
  }
  return best;
}

// The chains of one likelihood. They take turns, and so pool what they learn in the warm-up.
class Chains {
 public:
  Chains(const Design& design, Joint& joint, int count, Random random)
      : joint_(joint), random_(random), positions_(count), states_(count) {
    Vector heights(count);
    for (int k = 0; k < count; ++k) {
      heights[k] = climb(joint, design.starts.rows(), random_, positions_[k]);
    }
    Index best = 0;
    const double least = heights.maxCoeff(&best) - kOutdone -
                         static_cast<double>(positions_[0].coefficients.size()) / 2;
    for (int k = 0; k < count; ++k) {
      if (heights[k] < least) positions_[k] = positions_[best];
    }

    scales_.setOnes(positions_[0].spreads.size() + positions_[0].coefficients.size());
    Index at = 0;
    for (const Term& term : design.terms) {
      const double narrow = 1 / std::sqrt(static_cast<double>(term.levels));
      // An sd with no upper bound is stretched to a width of one.
      for (const Margin& margin : term.spread.domain.margins()) {
        scales_[at++] = margin.interval.upper < kInfinity ? 2 * narrow : 1;
      }
    }
  }

  // The whitening follows each chain for a fifth of the iterations, and is fitted to them all after
  // two and three fifths. After four, the scales make up for what it has missed.
  void warm_up(int iterations, const std::function<void()>& report) {
    // With many unknowns, errors that average out over them set the step, and about 0.65 is the
    // most efficient (Beskos et al., 2013). With few, one stiff place sets it, and caution is
    // cheap.
    const double acceptance = 0.6 + 0.25 / (1 + static_cast<double>(scales_.size()) / 100);
    int done = 0;
    transition_ = nuts_sampler(scales_.size(), kFirstDepth, acceptance);
    for (; done < iterations / 5; ++done) {
      const std::size_t k = done % states_.size();
      joint_.measure(positions_[k]);
      joint_.rewhiten();
      restate(k);
      advance(k, true);
      report();
    }
    for (const Position& position : positions_) joint_.measure(position);
    joint_.rewhiten();
    restate();

    transition_ = nuts_sampler(scales_.size(), kDepth, acceptance);
    const Index spreads = positions_[0].spreads.size();
    for (const int percent : {40, 60, 80, 100}) {
      const auto end = static_cast<int>(std::int64_t{iterations} * percent / 100);
      const int size = end - done;
      Moments moments(scales_.size());
      for (; done < end; ++done) {
        const std::size_t k = done % states_.size();
        advance(k, true);
        report();
        moments.add(states_[k]);
        if (percent <= 60 && end - done <= kMeasured) {
          joint_.measure(positions_[k]);
        }
      }
      if (size == 0 || percent == 100) continue;
      const Index rescaled = percent > 60 ? scales_.size() : spreads;
      scales_.head(rescaled).array() *= moments.scales().head(rescaled);
      if (percent <= 60) joint_.rewhiten();
      restate();
    }
  }

  Vector draw(std::size_t chain) {
    advance(chain, false);
    return joint_.values(positions_[chain]);
  }
  int divergences() const { return transition_->divergences(); }

 private:
  // For a normal target, sd(point) / sd(gradient) is its variance, even from very few draws.
  class Moments {
   public:
    explicit Moments(Index dim) : means_(Matrix::Zero(dim, 2)), squares_(means_) {}
    void add(const State& state) {
      Matrix values(means_.rows(), 2);
      values << state.point, state.gradient;
      const Matrix deviations = values - means_;
      means_ += deviations / ++count_;
      squares_ += deviations.cwiseProduct(values - means_);
    }
    Eigen::ArrayXd scales() const {
      constexpr double kPriorDraws = 2;  // which keep a chain that has not moved at its scale
      return ((squares_.col(0).array() + kPriorDraws) / (squares_.col(1).array() + kPriorDraws))
          .pow(0.25);
    }

   private:
    Matrix means_;
    Matrix squares_;
    double count_ = 0;
  };

  void evaluate(State& state) {
    state.log_density = joint_.log_density(state.point.cwiseProduct(scales_), state.gradient);
    state.gradient.array() *= scales_.array();
  }

  // Puts a chain in the present coordinates.
  void restate(std::size_t k) {
    states_[k].point = joint_.to_point(positions_[k]).cwiseQuotient(scales_);
    evaluate(states_[k]);
  }
  void restate() {
    for (std::size_t k = 0; k < states_.size(); ++k) restate(k);
  }

  void advance(std::size_t k, bool warming_up) {
    State answer;
    transition_->begin(states_[k], warming_up, random_, answer.point);
    do {
      evaluate(answer);
    } while (!transition_->resume(answer, random_, states_[k], answer.point));
    positions_[k] = joint_.to_position(states_[k].point.cwiseProduct(scales_));
  }

  Joint& joint_;
  Random random_;
  std::vector<Position> positions_;
  std::vector<State> states_;  // whose points are the joint's over the scales
  Vector scales_;
  std::unique_ptr<Transition> transition_;
};

}  // namespace

std::vector<ChainDraws> sample_multilevel(const Design& design,
                                          const std::vector<Model>& likelihoods,
                                          const MultilevelSettings& settings, Random random,
                                          Runtime runtime,
                                          const std::function<void(double)>& on_progress) {
  require(settings.chains > 0 && settings.draws > 0 && settings.warmup >= 0,
          "no draws are asked for");
  std::vector<ChainDraws> results(likelihoods.size());
  std::atomic<std::int64_t> iterations{0};
  const auto run = [&](Index k, Runtime own, bool may_report) {
    const auto report = [&] {
      const auto done = static_cast<double>(++iterations);
      if (on_progress && may_report) on_progress(done);
    };
    Joint joint(design, likelihoods[k].factors({0, likelihoods[k].rows}, own), own);
    Chains chains(design, joint, settings.chains, random.fork(k));
    chains.warm_up(settings.chains * settings.warmup, report);
    Matrix& draws = results[k].theta;
    draws.resize(Index{settings.chains} * settings.draws, joint.values(joint.start(0)).size());
    for (Index row = 0; row < draws.rows(); ++row) {
      draws.row(row) = chains.draw(row / settings.draws);
      report();
    }
    results[k].divergences = chains.divergences();
    results[k].evaluations = joint.evaluations();
  };

  // Threads gain most from a likelihood each. Where too few are left for that, they share the
  // cells.
  Team& team = runtime.team;
  const auto count = static_cast<Index>(likelihoods.size());
  const bool is_in_turn = std::any_of(likelihoods.begin(), likelihoods.end(),
                                      [](const Model& model) { return model.on_calling_thread; });
  const Index side_by_side = is_in_turn ? 0 : count - (count % team.size() == 1 ? 1 : 0);
  team.run(side_by_side, [&](Index k, int worker) {
    Team alone(1, [&] { team.check_interrupt(); });
    run(k, {runtime, alone}, worker == 0);
  });
  for (Index k = side_by_side; k < count; ++k) run(k, runtime, true);
  return results;
}

}  // namespace nsbi
