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
  // Whether a network that stalls or spikes is trained once more, at a lower rate.
  bool retries = false;
  // An estimator to train further, with a member for each recipe.
  std::optional<Estimator> start = std::nullopt;
  // These two run on the calling thread, so with either the networks train in turn.
  std::shared_ptr<CaseSource> fresh = nullptr;
  std::optional<ConsistencySettings> consistency = std::nullopt;
};

// One estimator to fit. If there are `emulated` cases it first learns from those and the `real`
// ones, and then goes on with the real ones alone. Only real cases validate, and any that are on
// neither side of the split only help to choose the warps.
struct Job {
  Domain domain;
  Cases real;
  Split split;
  Cases emulated;
  FitSettings settings;
};

struct Fit {
  Estimator estimator;             // with equal shares
  std::vector<History> histories;  // of each member's run that was kept, in the user's units
  std::optional<Estimator> companion;
  bool used_device = false;
};

// The networks of all jobs train side by side, and `on_epoch` counts the epochs of all. A `rival`
// is a device that trains in place of the runtime, if it proves faster.
std::vector<Fit> fit_neural(const std::vector<Job>& jobs, Random random, Runtime runtime,
                            const EpochCallback& on_epoch = {}, Device* rival = nullptr);

// The closed form: least squares in unconstrained coordinates.
Estimator fit_linear_gaussian(const Domain& domain, const MatrixView& targets,
                              const MatrixView& context, Team& team);

// How an embedding reads its elements, before any have been seen.
ElementFormat blank_format(const SummarySpec& spec);

}  // namespace nsbi
