#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "core/runtime.h"
#include "train/loss.h"
#include "train/split.h"
#include "train/table.h"

namespace nsbi {

struct TrainSettings {
  int max_epochs = 0;
  int batch_size = 0;
  double learning_rate = 0;
  int patience = 0;  // epochs without a better validation loss before training stops
  double clip_norm = std::numeric_limits<double>::infinity();
  Loss loss = {};
};

struct History {
  std::vector<double> training_loss;  // by epoch
  std::vector<double> validation_loss;
  double best_validation_loss = std::numeric_limits<double>::infinity();
};

// Called on the calling thread after each epoch.
using EpochCallback = std::function<void(int epoch, double validation_loss)>;

// Minimises the mean loss over the training rows, and appends each epoch to `history`.
// The network takes the running average of the weights from the last epoch that validates about as
// well as any, and clearly better than the history so far. An epoch is `epoch_rows` rows, which go
// round the training rows in random order.
void train(Network& network, const Table& table, const Split& split, int epoch_rows,
           const TrainSettings& settings, Random random, Runtime runtime, History& history,
           const EpochCallback& on_epoch = {});

}  // namespace nsbi
