#pragma once

#include "models/field.h"
#include "train/loss.h"
#include "train/tile.h"

namespace nsbi {

// Turns the loaded targets into points on their paths to noise, and sets the clock and the aim. The
// two losses differ only in the weight that they give each angle, which is how it is drawn.
// The rows are from position `first` of a batch, and each has a stream of its own.
void add_noise(TrainingTile& tile, const FieldValues& field, int first, Loss::Kind kind,
               const Random& streams);

}  // namespace nsbi
