#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "sample/transition.h"

namespace nsbi {
namespace {

constexpr double kDivergence = 1000;

double log_add(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

bool turns_back(const Vector& momentum_sum, const Vector& first, const Vector& last) {
  return momentum_sum.dot(first) <= 0 || momentum_sum.dot(last) <= 0;
}

// Dual averaging of the log step size, with Hoffman and Gelman's constants.
class StepSize {
 public:
  StepSize(double first, double aim)
      : aim_(aim), anchor_(std::log(2 * first)), current_(std::log(first)), average_(current_) {}

  double value(bool warming_up) const { return std::exp(warming_up ? current_ : average_); }

  void update(double acceptance) {
    ++updates_;
    shortfall_ += (aim_ - acceptance - shortfall_) / (updates_ + 10);
    current_ = anchor_ - std::sqrt(updates_) / 0.05 * shortfall_;
    average_ += std::pow(updates_, -0.75) * (current_ - average_);
  }

 private:
  double aim_;
  double anchor_;
  double current_;
  double average_;
  double shortfall_ = 0;
  double updates_ = 0;
};

// The tree is built leaf by leaf, without recursion. The metric is the identity, because the
// coordinates are whitened.
class Nuts : public Transition {
 public:
  Nuts(Index dim, int max_depth, double acceptance)
      : max_depth_(max_depth), step_size_(std::pow(dim, -0.25) / 2, acceptance) {}

  void begin(const State& state, bool warming_up, Random& random, Vector& asked) override {
    tuning_ = warming_up;
    momentum_sum_ = normal_vector(state.point.size(), random);
    ends_[0] = ends_[1] = {state, momentum_sum_};
    start_energy_ = momentum_sum_.squaredNorm() / 2 - state.log_density;
    log_weight_ = 0;
    depth_ = 0;
    acceptance_ = leaves_ = 0;
    open_subtree(random, asked);
  }

  bool resume(const State& answer, Random& random, State& state, Vector& asked) override {
    End& end = ends_[side_];
    end.state = answer;
    end.momentum += step() / 2 * answer.gradient;
    const double log_weight = start_energy_ + answer.log_density - end.momentum.squaredNorm() / 2;
    ++leaves_;
    if (!(log_weight > -kDivergence)) {
      // A wall where the prior's density ends is no fault of the integrator.
      if (!tuning_ && answer.log_density > -kInfinity) ++divergences_;
      return finish();
    }
    acceptance_ += std::exp(std::min(log_weight, 0.0));
    subtree_log_weight_ = log_add(subtree_log_weight_, log_weight);
    if (random.log_uniform() <= log_weight - subtree_log_weight_) candidate_ = answer;
    momenta_.push_back(end.momentum);
    sums_.emplace_back(sums_.back() + end.momentum);

    // Each balanced subtree that this leaf completes must go on without turning.
    const std::size_t n = momenta_.size();
    for (std::size_t size = 2; n % size == 0; size *= 2) {
      if (has_turned(n - size, n)) return finish();
      // A turn can hide between its halves, so each is also checked with one leaf of the other.
      const std::size_t middle = n - size / 2;
      if (size > 2 && (has_turned(n - size, middle + 1) || has_turned(middle - 1, n))) {
        return finish();
      }
    }
    if (n < std::size_t{1} << depth_) {
      leap(asked);
      return false;
    }

    if (random.log_uniform() < subtree_log_weight_ - log_weight_) state = candidate_;
    log_weight_ = log_add(log_weight_, subtree_log_weight_);
    const Vector& far = ends_[1 - side_].momentum;
    const bool turns_between =
        turns_back(momentum_sum_ + momenta_.front(), far, momenta_.front()) ||
        turns_back(sums_.back() + joint_, joint_, end.momentum);
    momentum_sum_ += sums_.back();
    if (++depth_ == max_depth_ || turns_between || turns_back(momentum_sum_, far, end.momentum)) {
      return finish();
    }
    open_subtree(random, asked);
    return false;
  }

  int divergences() const override { return divergences_; }

 private:
  struct End {
    State state;
    Vector momentum;
  };

  double step() const { return (side_ == 0 ? -1 : 1) * step_size_.value(tuning_); }

  // Of the subtree's leaves [first, last).
  bool has_turned(std::size_t first, std::size_t last) const {
    return turns_back(sums_[last] - sums_[first], momenta_[first], momenta_[last - 1]);
  }

  void open_subtree(Random& random, Vector& asked) {
    side_ = random.uniform() < 0.5 ? 0 : 1;
    joint_ = ends_[side_].momentum;
    subtree_log_weight_ = -kInfinity;
    momenta_.clear();
    sums_.assign(1, Vector::Zero(momentum_sum_.size()));
    leap(asked);
  }

  // The first half of a leapfrog step.
  void leap(Vector& asked) {
    End& end = ends_[side_];
    end.momentum += step() / 2 * end.state.gradient;
    asked = end.state.point + step() * end.momentum;
  }

  bool finish() {
    if (tuning_) step_size_.update(acceptance_ / leaves_);
    return true;
  }

  int max_depth_;
  StepSize step_size_;
  bool tuning_ = false;
  int divergences_ = 0;

  std::array<End, 2> ends_;
  Vector momentum_sum_;
  double start_energy_ = 0;
  double log_weight_ = 0;
  int depth_ = 0;
  double acceptance_ = 0;
  double leaves_ = 0;

  // The subtree being built.
  int side_ = 0;
  Vector joint_;  // the momentum of the leaf that it grows from
  State candidate_;
  double subtree_log_weight_ = 0;
  std::vector<Vector> momenta_;
  std::vector<Vector> sums_;  // of the momenta before each
};

}  // namespace

std::unique_ptr<Transition> nuts_sampler(Index dim, int max_depth, double acceptance) {
  return std::make_unique<Nuts>(dim, max_depth, acceptance);
}

}  // namespace nsbi
