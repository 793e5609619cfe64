#pragma once

#include "models/field.h"
#include "native/executor.h"
#include "train/loss.h"

namespace nsbi {

// Turns the loaded targets into points on their paths to noise, and sets the clock and the aim. The
// two losses differ only in the weight that they give each angle, which is how it is drawn.
void add_noise(Executor& executor, const FieldValues& field, int rows, Loss::Kind kind,
               Random random);

}  // namespace nsbi
