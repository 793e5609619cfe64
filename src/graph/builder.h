#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/random.h"
#include "graph/graph.h"

namespace nsbi {

// How a linear layer is wired and how its weights start.
struct Layer {
  std::vector<int> reach;  // Node::index
  Activation activation = Activation::kIdentity;
  ValueId addend = kNoValue;  // joins the sum before the activation
  // Weights and biases start uniform within gain / sqrt(inputs seen).
  double gain = 1;
};

struct Bijection {
  ValueId y;
  ValueId log_det;
};

// Appends nodes to a network and draws their first weights. Models are functions of a Builder.
class Builder {
 public:
  // Without `random` it builds the graph alone, and the network has no weights.
  explicit Builder(std::optional<Random> random)
      : random_(random.value_or(Random(0))), has_weights_(random.has_value()) {}

  int width(ValueId value) const { return network_.graph.width(value); }
  // The reach of a layer of `outputs` units without a mask.
  std::vector<int> dense(ValueId x, int outputs) const;

  ValueId input(const std::string& name, int width);
  ValueId linear(const std::string& name, ValueId x, const Layer& layer);
  // Either term may be kNoValue, which stands for zero.
  ValueId add(ValueId a, ValueId b);
  ValueId subtract(ValueId a, ValueId b);
  ValueId multiply(ValueId a, ValueId b);
  ValueId permute(ValueId x, std::vector<int> sources);
  ValueId reverse(ValueId x);
  Bijection affine(ValueId x, ValueId parameters);
  Bijection spline(ValueId x, ValueId parameters, int bins, double bound);
  ValueId normal(ValueId x);
  ValueId mixture(ValueId x, ValueId parameters, int components);
  ValueId categorical(ValueId one_hot, ValueId logits);
  ValueId binned(ValueId bin, ValueId parameters, int components);
  ValueId bernoulli(ValueId outcome, ValueId logit);

  ValueId elements(const std::string& name, int width);
  ValueId lag(ValueId x, int elements);
  ValueId attend(ValueId places, ValueId values);
  ValueId patches(ValueId x, int side);
  ValueId pool(ValueId x, int lead);
  ValueId scan(ValueId next, ValueId state);

  // The biases of the last layer added, and a stream to set them from.
  float* last_biases();
  Random& random() { return random_; }

  // The value added last is the network's output.
  Network finish();

 private:
  ValueId source(Op op, const std::string& name, int width);
  const Node& append(Op op, ValueId x, ValueId p, int count = 0, double bound = 0);

  Network network_;
  Random random_;
  bool has_weights_;
};

}  // namespace nsbi
