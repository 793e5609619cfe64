#pragma once

#include <vector>

#include "graph/builder.h"

namespace nsbi {

// log P(label | x) = label log sigmoid(f(x)) + (1 - label) log sigmoid(-f(x)), for two-sample tests
// (Lopez-Paz and Oquab, 2017). Shapes: x is n x features; the label, f and the output are n x 1.
struct Classifier {
  Network network;  // inputs: features, then a 0/1 label; output: the label's log-probability
  ValueId logit;
};

// A plain ReLU perceptron, with weights and biases uniform within sqrt(6 / (fan in + fan out)).
Classifier relu_classifier(int features, const std::vector<int>& hidden, Random random);

// Gated blocks, which learn squares and products of the features. It starts at even odds.
Classifier gated_classifier(int features, const std::vector<int>& hidden, Random random);

}  // namespace nsbi
