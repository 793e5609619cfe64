#pragma once

#include <memory>

#include "core/matrix.h"

namespace nsbi {

// A point in whitened coordinates, with what is known of the target there.
struct State {
  Vector point;
  double log_density = 0;
  Vector gradient;  // empty for a sampler that uses none
};

// One chain's Markov transition, turned inside out: it asks for one point at a time, so that all
// chains' points can be evaluated as one batch.
class Transition {
 public:
  virtual ~Transition() = default;

  // Starts from `state`, tuning itself if `warming_up`, and sets `asked` to the first point needed.
  virtual void begin(const State& state, bool warming_up, Random& random, Vector& asked) = 0;
  // Takes the evaluation of the point asked. Returns true once `state` is the chain's next, and
  // else sets `asked` again.
  virtual bool resume(const State& answer, Random& random, State& state, Vector& asked) = 0;

  virtual int divergences() const { return 0; }
};

// Neal (2003): one sweep over the coordinates, stepping out at most `max_steps` times in each.
std::unique_ptr<Transition> slice_sampler(Index dim, double width, int max_steps);

// Hoffman and Gelman (2014), with the multinomial sampling of Betancourt (2017). A trajectory
// has fewer than 2^max_depth steps, whose size is tuned to that mean `acceptance`.
std::unique_ptr<Transition> nuts_sampler(Index dim, int max_depth = 10, double acceptance = 0.8);

}  // namespace nsbi
