#pragma once

#include "train/max_likelihood.h"

namespace nsbi {

// The objective of a velocity field v (networks/field.h). Each target x is mixed with normal noise
// e at a random angle a, into z = x cos(a) + e sin(a), and up to a constant
//
//   loss = |v(z, a) - dz/da|^2 / 2.
//
// Flow matching and score matching differ only in how often they draw each angle.
class Noised : public MaxLikelihood {
 public:
  using DrawClock = double (*)(Random&);
  explicit Noised(DrawClock draw_clock) : draw_clock_(draw_clock) {}

  void load(const Graph& graph, const Slice& slice, const Random& noise,
            TrainingTile& tile) const override;
  // A row's loss varies with its noise, so a few held-out rows are each seen several times.
  std::size_t least_validation_rows() const override { return 4000; }
  bool has_units() const override { return false; }

 private:
  DrawClock draw_clock_;
};

// Straight paths (Lipman et al., 2023), whose loss is uniform in the angle at uniform times. Times
// near the data come more often, as in Wildberger et al. (2023).
double flow_matching_clock(Random& random);

// Song et al.'s (2021) variance-preserving diffusion, whose rate rises from 0.1 to 20. An error in
// the velocity costs cos(angle)^2 in the predicted noise, so times are kept with that chance.
double score_matching_clock(Random& random);

}  // namespace nsbi
