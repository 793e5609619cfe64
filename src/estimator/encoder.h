#pragma once

#include <vector>

#include "core/team.h"
#include "linear/regression.h"
#include "train/split.h"
#include "transform/domain.h"
#include "transform/warp.h"

namespace nsbi {

struct EncodedContext {
  Matrix location;  // the linear prediction of the warped targets
  Matrix inputs;    // for the network: the warped context, then the location
};

// The change of variables between the user's units and the network's, all in double. A target is
// freed of its constraints and warped, and its residual from a linear prediction is whitened. So a
// network that gives a standard normal gives the best linear-Gaussian answer.
struct Encoder {
  Domain domain;
  std::vector<Warp> target_warps;
  std::vector<Warp> context_warps;
  LinearGaussian linear;

  Index context_dim() const { return static_cast<Index>(context_warps.size()); }
  int input_width() const { return static_cast<int>(context_dim()) + domain.real_dim(); }
  // Throws std::invalid_argument unless the parts fit together.
  void check() const;

  EncodedContext encode_context(Matrix context) const;
  // `location` has one row for each row of the targets. The log-Jacobian is of the whole map.
  Unconstrained encode_targets(const MatrixView& targets, const Matrix& location) const;
  Matrix decode_targets(const Matrix& white, const Matrix& one_hot, const Matrix& location) const;
};

enum class Scaling : std::uint8_t { kNone, kLinear, kCurved };

// Fits the linear prediction by least squares if `split` holds no rows out, and else by a shrunken
// regression.
Encoder fit_encoder(Domain domain, const MatrixView& targets, const MatrixView& context,
                    const Split& split, Scaling scaling, Team& team);

}  // namespace nsbi
