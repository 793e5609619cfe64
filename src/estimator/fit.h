#pragma once

#include <optional>

#include "estimator/consistency.h"

namespace nsbi {

// How to make one member. All of an estimator's members are densities, or all are ratios.
struct Recipe {
  DensitySpec model;
  TrainSettings training;
  std::shared_ptr<const Objective> objective = kMaxLikelihood;
};

struct FitSettings {
  std::vector<Recipe> members;
  int restarts = 1;
  bool standardize = true;
  // An estimator to train further, with a member for each recipe.
  std::optional<Estimator> start = std::nullopt;
  // These two run on the calling thread, so with either the members train in turn.
  std::shared_ptr<CaseSource> fresh = nullptr;
  std::optional<ConsistencySettings> consistency = std::nullopt;
  // A device that trains in place of the runtime, if it proves faster.
  Device* rival = nullptr;
};

struct Fit {
  Estimator estimator;             // with equal shares
  std::vector<History> histories;  // of each member's restart that was kept, in the user's units
  std::optional<Estimator> companion;
  bool used_device = false;
};

// Learns from the `real` cases. If there are `emulated` ones it first learns from both, and then
// goes on with the real ones alone. Only real cases validate, so a poor emulator is overruled.
// Members and restarts train side by side, and `on_epoch` counts the epochs of all.
Fit fit_neural(const Domain& domain, const Cases& real, const Split& split, const Cases& emulated,
               const FitSettings& settings, Random random, Runtime runtime,
               const EpochCallback& on_epoch = {});

// The closed form: least squares in unconstrained coordinates.
Estimator fit_linear_gaussian(const Domain& domain, const MatrixView& targets,
                              const MatrixView& context, Team& team);

}  // namespace nsbi
