#pragma once

#include <optional>

#include "estimator/encoder.h"
#include "models/density.h"
#include "train/trainer.h"

namespace nsbi {

// A conditional density q(targets | context) in the user's units.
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
  int validation_rows = 0;
  int restarts = 1;
  bool standardize = true;
};

struct Fit {
  Estimator estimator;
  History history;  // of the restart that was kept, as -log q in the user's units
};

// All rows must be finite, and all targets within `domain`.
Fit fit_neural(const Domain& domain, const MatrixView& targets, const MatrixView& context,
               const FitSettings& settings, Random random, Runtime runtime,
               const EpochCallback& on_epoch = {});

// The closed form: least squares in unconstrained coordinates.
Estimator fit_linear_gaussian(const Domain& domain, const MatrixView& targets,
                              const MatrixView& context, Team& team);

}  // namespace nsbi
