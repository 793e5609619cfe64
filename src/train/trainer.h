#pragma once

#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "backend/weight_vector.h"
#include "train/max_likelihood.h"
#include "train/split.h"
#include "train/table.h"

namespace nsbi {

constexpr int kTrainingTileRows = 128;  // the default batch makes two shards

struct TrainSettings {
  int max_epochs = 0;
  int batch_size = 0;
  double learning_rate = 0;
  int patience = 0;  // epochs without a better validation loss before training stops
  double clip_norm = std::numeric_limits<double>::infinity();
  bool is_online = false;     // every epoch has new cases, so the penalties can be slight
  bool is_continued = false;  // the network stays as it is, unless an epoch does as well
};

struct History {
  std::vector<double> training_loss;  // by epoch
  std::vector<double> validation_loss;
  std::map<std::string, std::vector<double>> terms;                       // what a LossTerm records
  double best_validation_loss = std::numeric_limits<double>::infinity();  // with any LossTerm
  // The validation loss of the weights that the network is left with, without any LossTerm.
  double kept_loss = std::numeric_limits<double>::infinity();
};

// Called on the calling thread after each epoch.
using EpochCallback = std::function<void(int epoch, double validation_loss)>;

// A further term of the loss, which is not a mean over the table's rows.
class LossTerm {
 public:
  virtual ~LossTerm() = default;
  // `progress` is the share of the planned steps that have been taken.
  virtual void add_gradient(const WeightVector& weights, double progress,
                            WeightVector& gradient) = 0;
  // Gives the term after an epoch, and records its parts.
  virtual double validate(const WeightVector& weights, History& history) = 0;
};

// All are optional.
struct Hooks {
  EpochCallback on_epoch = {};
  std::function<void()> refresh = {};  // replaces the training rows, between epochs
  LossTerm* term = nullptr;
};

// Minimises the objective's mean over the training rows, and appends each epoch to `history`.
// The network takes the running average of the weights from the last epoch that validates about as
// well as any, and clearly better than the history so far. An epoch is `epoch_rows` rows, which go
// round the training rows in random order.
void train(Network& network, const Table& table, const Split& split, int epoch_rows,
           const TrainSettings& settings, Random random, Runtime runtime, History& history,
           const Objective& objective = *kMaxLikelihood, const Hooks& hooks = {});

}  // namespace nsbi
