#pragma once

#include <vector>

#include "core/team.h"
#include "graph/op.h"
#include "linear/regression.h"
#include "train/split.h"
#include "transform/domain.h"
#include "transform/elements.h"

namespace nsbi {

struct EncodedContext {
  Matrix location;  // the linear prediction of the warped targets
  Matrix inputs;    // for the network: the warped context, then the location
};

struct EncodedTargets {
  Matrix inputs;        // for the network: one-hot choices, bins, then whitened reals
  Vector log_jacobian;  // of the whole map; -Inf outside the domain
};

// The change of variables between the user's units and the network's, all in double. A target is
// freed of its constraints and warped, and its residual from a linear prediction is whitened. So a
// network that gives a standard normal gives the best linear-Gaussian answer.
//
// An ordered target is warped and whitened too, ahead of the continuous ones. It is then the bin
// between the images of the points half-way to its neighbours.
struct Encoder {
  Domain domain;
  std::vector<Warp> target_warps;  // for the ordered targets, then the continuous ones
  std::vector<Warp> count_warps;
  std::vector<Warp> context_warps;
  LinearGaussian linear;                     // empty where there is no linear prediction
  std::vector<ElementFormat> elements = {};  // one for each of a case's sequences

  Index context_dim() const { return static_cast<Index>(context_warps.size()); }
  int input_width() const { return static_cast<int>(context_dim() + linear.intercept.size()); }
  // If not, as for a ratio, the targets' encoding is the same in every context.
  bool context_shifts_targets() const { return linear.intercept.size() > 0; }
  int bins() const { return static_cast<int>(count_warps.size()) + domain.ordered_dim(); }
  int discrete_inputs() const { return static_cast<int>(domain.level_counts().size()) + bins(); }
  int target_width() const {
    return domain.one_hot_width() + kBinColumns * bins() + domain.real_dim();
  }
  // Throws std::invalid_argument unless the parts fit together.
  void check() const;

  EncodedContext encode_context(Matrix context) const;
  // `location` has one row for each row of the targets.
  EncodedTargets encode_targets(const MatrixView& targets, const Matrix& location) const;
  // `white` has the ordered targets, then the continuous ones.
  Matrix decode_targets(const Matrix& white, const Matrix& one_hot, const Matrix& location) const;
  // Moves white(row, k) to the centre of the bin that it falls in, and gives that bin. Ordered
  // target k's bins depend on the targets before it, which must be at their centres already.
  Eigen::RowVector3d round_ordered(Matrix& white, const Matrix& location, Index row, Index k) const;
};

enum class Scaling : std::uint8_t { kNone, kLinear, kCurved };

std::vector<Warp> choose_warps(const MatrixView& columns, Scaling scaling, Team& team);

// Warps only, with no linear prediction, for a network that takes both sides as plain inputs.
Encoder fit_plain_encoder(const MatrixView& targets, const MatrixView& context, Scaling scaling,
                          Team& team);

// Fits the linear prediction by least squares if `split` holds no rows out, and else by a shrunken
// regression.
Encoder fit_encoder(Domain domain, const MatrixView& targets, const MatrixView& context,
                    const Split& split, Scaling scaling, Team& team);

}  // namespace nsbi
