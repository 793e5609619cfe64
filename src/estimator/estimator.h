#pragma once

#include <optional>

#include "estimator/encoder.h"
#include "models/density.h"
#include "train/trainer.h"

namespace nsbi {

// A conditional density q(targets | context) in the user's units, or a log-ratio of the two.
struct Estimator {
  Encoder encoder;
  // The density of the encoded targets. Without one they are standard normal: "linear_gaussian".
  std::optional<Network> network;

  // Throws std::invalid_argument unless the parts fit together.
  void check() const;
};

struct FitSettings {
  DensitySpec model;
  TrainSettings training;
  int restarts = 1;
  bool standardize = true;
};

struct Fit {
  Estimator estimator;
  History history;  // of the restart that was kept, as -log q in the user's units
};

// Paired rows, all finite and with targets within their domain.
struct Cases {
  MatrixView targets;
  MatrixView context;
};

// Learns from the `real` cases. If there are `emulated` ones it first learns from both, and then
// goes on with the real ones alone. Only real cases validate, so a poor emulator is overruled.
Fit fit_neural(const Domain& domain, const Cases& real, const Split& split, const Cases& emulated,
               const FitSettings& settings, Random random, Runtime runtime,
               const EpochCallback& on_epoch = {});

// The closed form: least squares in unconstrained coordinates.
Estimator fit_linear_gaussian(const Domain& domain, const MatrixView& targets,
                              const MatrixView& context, Team& team);

}  // namespace nsbi
