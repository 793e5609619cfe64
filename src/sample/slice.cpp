#include <algorithm>
#include <cmath>

#include "sample/transition.h"

namespace nsbi {
namespace {

class Slice : public Transition {
 public:
  Slice(Index dim, double width, int max_steps)
      : widths_(Vector::Constant(dim, width)), max_steps_(max_steps) {}

  void begin(const State& state, bool warming_up, Random& random, Vector& asked) override {
    tuning_ = warming_up;
    if (tuning_) ++sweeps_;
    coordinate_ = 0;
    open_slice(state, random, asked);
  }

  bool resume(const State& answer, Random& random, State& state, Vector& asked) override {
    const double width = widths_[coordinate_];
    const double here = state.point[coordinate_];
    const double tried = answer.point[coordinate_];
    const bool inside = answer.log_density >= level_;
    if (steps_left_ > 0) {
      steps_left_ = inside ? steps_left_ - 1 : 0;
      if (inside) left_ -= width;
    } else if (steps_right_ > 0) {
      steps_right_ = inside ? steps_right_ - 1 : 0;
      if (inside) right_ += width;
    } else if (!inside && ++shrinks_ < kMaxShrinks) {
      (tried < here ? left_ : right_) = tried;
    } else {
      if (inside) state = answer;
      // A slice is about three typical moves wide, and a wider interval needs the fewest calls.
      if (tuning_) widths_[coordinate_] += (5 * std::abs(tried - here) - width) / (sweeps_ + 4);
      if (++coordinate_ == widths_.size()) return true;
      open_slice(state, random, asked);
      return false;
    }
    ask(state, random, asked);
    return false;
  }

 private:
  static constexpr int kWarmUpSteps = 100;
  static constexpr int kMaxShrinks = 200;  // by then the interval is a rounding error wide

  void open_slice(const State& state, Random& random, Vector& asked) {
    level_ = state.log_density + random.log_uniform();
    left_ = state.point[coordinate_] - widths_[coordinate_] * random.uniform();
    right_ = left_ + widths_[coordinate_];
    // Warm-up steps further out, so that it recovers from a first width that is far too small.
    const int cap = tuning_ ? std::max(max_steps_, kWarmUpSteps) : max_steps_;
    // Splitting the cap at random keeps the move reversible.
    steps_left_ = static_cast<int>(cap * random.uniform());
    steps_right_ = cap - 1 - steps_left_;
    shrinks_ = 0;
    ask(state, random, asked);
  }

  void ask(const State& state, Random& random, Vector& asked) const {
    asked = state.point;
    if (steps_left_ > 0) {
      asked[coordinate_] = left_;
    } else {
      asked[coordinate_] = steps_right_ > 0 ? right_ : left_ + (right_ - left_) * random.uniform();
    }
  }

  Vector widths_;
  int max_steps_;
  bool tuning_ = false;
  double sweeps_ = 0;
  Index coordinate_ = 0;
  double level_ = 0;
  double left_ = 0;
  double right_ = 0;
  int steps_left_ = 0;
  int steps_right_ = 0;
  int shrinks_ = 0;
};

}  // namespace

std::unique_ptr<Transition> slice_sampler(Index dim, double width, int max_steps) {
  return std::make_unique<Slice>(dim, width, max_steps);
}

}  // namespace nsbi
