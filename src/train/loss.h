#pragma once

#include <cstdint>

namespace nsbi {

struct LossSums {
  double loss = 0;
  double imbalance = 0;  // of P(joint | own context) + P(joint | other context) - 1
};

// What the trainer makes of a graph's output. The contrastive kinds see `atoms` adjacent outputs
// for each case: its own pair, and then that pair with the parameters of other cases.
struct Loss {
  enum Kind : std::uint8_t {
    kLikelihood,    // minus the output
    kAtomic,        // Durkan et al. (2020)
    kBinary,        // Hermans et al. (2020), with two atoms
    kBalanced,      // Delaunoy et al. (2022), with two atoms
    kProposal,      // Greenberg et al. (2019): the atomic loss on a posterior; see proposal.h
    kFlowMatching,  // minus the output, at noised targets; see noise.h
    kScoreMatching,
  };
  Kind kind = kLikelihood;
  int atoms = 1;

  bool is_of_ratio() const { return kind == kAtomic || kind == kBinary || kind == kBalanced; }
  bool is_noised() const { return kind == kFlowMatching || kind == kScoreMatching; }

  struct Batch {
    double share;      // of each case in the mean
    double imbalance;  // the batch's mean
  };
  // Adds `cases` to the sums, and writes the gradient of the batch's mean loss to `seed`.
  void add(const float* output, int cases, int used_atoms, Batch batch, float* seed,
           LossSums& sums) const;
  double mean(const LossSums& sums, int count) const;
};

}  // namespace nsbi
