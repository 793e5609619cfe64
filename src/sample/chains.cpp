#include "sample/chains.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "sample/mixture.h"
#include "sample/smc.h"
#include "sample/transition.h"

namespace nsbi {
namespace {

enum Stream : std::uint8_t { kSetUpStream, kSmcStream, kChainStream };

// Proposed jumps between modes in each iteration. Each costs one evaluation, against dozens for a
// local transition.
constexpr int kJumps = 4;

constexpr int kPilotDraws = 200;  // over all chains
constexpr int kMaxThin = 10;
constexpr double kAutocorrelation = 0.25;  // the aim of thinning

// One chain, as it moves from each point asked to the next.
class Chain {
 public:
  Chain(const ChainSettings& settings, const Mixture& mixture, Vector start, Random random)
      : settings_(settings),
        mixture_(mixture),
        transition_(settings.use_nuts
                        ? nuts_sampler(start.size())
                        : slice_sampler(start.size(), settings.width, settings.max_steps)),
        random_(random),
        asked_(std::move(start)) {
    state_.log_density = -kInfinity;
  }

  // Starts a new set of draws, after any warm-up that is left.
  void collect(int draws, int thin) {
    draws_.resize(draws, asked_.size());
    thin_ = thin;
    start_ = std::max<std::int64_t>(iteration_, settings_.warmup);
  }
  bool is_done() const { return iteration_ == start_ + draws_.rows() * thin_; }
  std::int64_t iteration() const { return iteration_; }
  // The points that it waits for, whose answers receive() takes in order.
  Index asked_count() const { return is_jumping() ? kJumps : 1; }
  void write_asked(Eigen::Ref<Matrix> rows) const {
    if (is_jumping()) {
      rows = jumps_.topRows(kJumps);
    } else {
      rows.row(0) = asked_;
    }
  }
  Index dim() const { return asked_.size(); }
  const Matrix& draws() const { return draws_; }
  int divergences() const { return transition_->divergences(); }

  void receive(const State& answer) {
    if (jumps_.rows() == 0) {
      state_ = answer;
    } else if (is_jumping()) {
      const double gain = answer.log_density - state_.log_density + proposal_density_[kJumps] -
                          proposal_density_[jump_];
      if (random_.log_uniform() < gain) {
        state_ = answer;
        proposal_density_[kJumps] = proposal_density_[jump_];
      }
      if (++jump_ == kJumps) {
        transition_->begin(state_, iteration_ < settings_.warmup, random_, asked_);
      }
      return;
    } else {
      if (!transition_->resume(answer, random_, state_, asked_)) return;
      const std::int64_t kept = ++iteration_ - start_;
      if (kept > 0 && kept % thin_ == 0) draws_.row(kept / thin_ - 1) = state_.point;
    }
    propose_jumps();
  }

 private:
  bool is_jumping() const { return jump_ < kJumps; }

  // Independent proposals, so all go in one batch. The chain's own point comes last.
  void propose_jumps() {
    jumps_.resize(kJumps + 1, asked_.size());
    for (int k = 0; k < kJumps; ++k) jumps_.row(k) = mixture_.draw(random_);
    jumps_.row(kJumps) = state_.point;
    proposal_density_ = mixture_.log_density(jumps_);
    jump_ = 0;
  }

  const ChainSettings& settings_;
  const Mixture& mixture_;
  std::unique_ptr<Transition> transition_;
  Random random_;
  State state_;
  Vector asked_;
  Matrix draws_;
  std::int64_t iteration_ = 0;
  std::int64_t start_ = 0;
  int thin_ = 1;
  Matrix jumps_;
  Vector proposal_density_;
  int jump_ = kJumps;
};

// Runs the chains until each has its draws. `evaluate` takes what all ask for as a batch.
void advance(std::vector<Chain>& chains, const std::function<void(double)>& on_progress,
             const std::function<Vector(const Matrix&, Matrix& gradients)>& evaluate) {
  std::vector<Chain*> askers;  // of each row of the batch
  State answer;
  for (std::int64_t batch = 0;; ++batch) {
    askers.clear();
    double iterations = 0;
    for (Chain& chain : chains) {
      iterations += static_cast<double>(chain.iteration());
      if (!chain.is_done()) askers.insert(askers.end(), chain.asked_count(), &chain);
    }
    if (askers.empty()) break;
    if (on_progress && batch % 256 == 0) on_progress(iterations);

    Matrix asked(askers.size(), askers.front()->dim());
    for (Index k = 0; k < asked.rows(); k += askers[k]->asked_count()) {
      askers[k]->write_asked(asked.middleRows(k, askers[k]->asked_count()));
    }
    Matrix gradients(asked.rows(), 0);
    const Vector densities = evaluate(asked, gradients);
    for (Index k = 0; k < asked.rows(); ++k) {
      answer.point = asked.row(k);
      answer.log_density = densities[k];
      answer.gradient = gradients.row(k);
      askers[k]->receive(answer);
    }
  }
}

// The largest of any coordinate, at a lag of one. It is measured against the spread of all chains
// together, so chains that stay in different modes give nearly 1.
double autocorrelation(const std::vector<Chain>& chains) {
  const Index n = chains.front().draws().rows();
  const Index dim = chains.front().draws().cols();
  const auto count = static_cast<double>(chains.size());
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(dim);
  for (const Chain& chain : chains) mean += chain.draws().colwise().mean() / count;
  Eigen::RowVectorXd spread = Eigen::RowVectorXd::Constant(dim, 1e-300);
  Eigen::RowVectorXd moves = Eigen::RowVectorXd::Zero(dim);
  for (const Chain& chain : chains) {
    const Matrix& draws = chain.draws();
    spread += (draws.rowwise() - mean).cwiseAbs2().colwise().mean();
    moves += (draws.topRows(n - 1) - draws.bottomRows(n - 1)).cwiseAbs2().colwise().mean();
  }
  return std::max(0.0, 1 - moves.cwiseQuotient(spread).minCoeff() / 2);
}

}  // namespace

ChainDraws run_chains(Target& target, const Matrix& prior_draws, const ChainSettings& settings,
                      Random random, const std::function<void(double)>& on_progress) {
  require(settings.chains > 0 && settings.draws > 0 && settings.thin >= 0,
          "no draws are asked for");
  Random set_up = random.fork(kSetUpStream);
  const Matrix prior_points = target.to_points(prior_draws, set_up);
  const auto [particles, log_evidence] =
      smc(target, prior_points, random.fork(kSmcStream), nullptr, 0, settings.settles);

  // Chains move in coordinates in which one mode is round, and of unit width.
  const Eigen::RowVectorXd centre = particles.colwise().mean();
  const Matrix root = Mixture(particles, set_up).local_root();
  const auto whiten = [&](const Matrix& points) -> Matrix {
    return root.triangularView<Eigen::Lower>()
        .solve((points.rowwise() - centre).transpose())
        .transpose();
  };
  const auto colour = [&](const Matrix& white) -> Matrix {
    return (white * root.transpose()).rowwise() + centre;
  };
  const Mixture mixture(whiten(particles), set_up);

  const Matrix starts = whiten(settings.start_at_prior ? prior_points : particles);
  const std::vector<int> order = set_up.permutation(static_cast<int>(starts.rows()));
  std::vector<Chain> chains;
  chains.reserve(settings.chains);
  for (int k = 0; k < settings.chains; ++k) {
    chains.emplace_back(settings, mixture, starts.row(order[k % order.size()]),
                        random.fork(kChainStream).fork(k));
  }

  const auto run = [&](int draws, int thin) {
    for (Chain& chain : chains) chain.collect(draws, thin);
    advance(chains, on_progress, [&](const Matrix& white, Matrix& gradients) {
      return settings.use_nuts ? target.log_density(colour(white), root, gradients)
                               : target.log_density(colour(white));
    });
  };
  ChainDraws result{Matrix(Index{settings.chains} * settings.draws, prior_draws.cols())};
  int thin = settings.thin;
  if (thin == 0) {
    run(1 + std::max(2, kPilotDraws / settings.chains), 1);
    const double step = autocorrelation(chains);
    thin = 1;
    while (thin < kMaxThin && std::pow(step, thin) > kAutocorrelation) ++thin;
  }
  run(settings.draws, thin);

  if (settings.draws > 1) result.autocorrelation = autocorrelation(chains);
  result.log_evidence = log_evidence;
  result.evaluations = target.evaluations();
  for (Index k = 0; k < settings.chains; ++k) {
    result.theta.middleRows(k * settings.draws, settings.draws) =
        target.to_parameters(colour(chains[k].draws()));
    result.divergences += chains[k].divergences();
  }
  return result;
}

}  // namespace nsbi
