#pragma once

#include "core/runtime.h"
#include "estimator/encoder.h"
#include "networks/density.h"

namespace nsbi {

struct Member {
  Network network;
  double share = 1;

  int summary_width() const {
    int width = 0;
    for (const Node* summary : network.graph.summaries()) width += summary->y_width;
    return width;
  }
};

// A conditional density q(targets | context) in the user's units, or a log-ratio of the two.
struct Estimator {
  Encoder encoder;
  // The density of the encoded targets. Without any they are standard normal: "linear_gaussian".
  std::vector<Member> members;

  int summary_width() const;  // of all members
  // As nsbi::tile_rows(), for all members.
  int tile_rows(int cached, Backend backend) const;
  // The inputs that a member must have.
  DensityShape shape() const;
  // Throws std::invalid_argument unless the parts fit together.
  void check() const;
};

}  // namespace nsbi
