#include "networks/made.h"

#include <algorithm>
#include <cstdint>

#include "networks/mlp.h"

namespace nsbi {
namespace {

// Degrees 0 to dim - 1 in equal runs.
std::vector<int> spread_degrees(int units, int dim) {
  std::vector<int> degrees(units);
  for (int i = 0; i < units; ++i) degrees[i] = static_cast<int>(std::int64_t{i} * dim / units);
  return degrees;
}

// For each output, the number of inputs whose degree is no higher.
std::vector<int> reach_of(const std::vector<int>& outputs, const std::vector<int>& inputs) {
  std::vector<int> reach(outputs.size());
  std::transform(outputs.begin(), outputs.end(), reach.begin(), [&](int degree) {
    return static_cast<int>(std::upper_bound(inputs.begin(), inputs.end(), degree) -
                            inputs.begin());
  });
  return reach;
}

}  // namespace

Made::Made(Builder& net, const std::string& name, ValueId x, ValueId context,
           const std::vector<int>& widths, Masking masking)
    : net_(net), dim_(net.width(x)), masking_(masking), degrees_(hidden_degrees(widths.front())) {
  // A single column has no predecessor, so its parameters are the same for every row of a context.
  if (dim_ == 1) {
    hidden_ = mlp(net, name, context, widths);
    degrees_.assign(widths.back(), 0);
    return;
  }
  const ValueId offsets = net.linear(name + ".context", context, {net.dense(context, widths[0])});
  hidden_ = net.linear(name + ".layer1", x, {degrees_, Activation::kSilu, offsets});
  for (std::size_t k = 1; k < widths.size(); ++k) {
    const std::vector<int> degrees = hidden_degrees(widths[k]);
    const ValueId y = net.linear(name + ".layer" + std::to_string(k + 1), hidden_,
                                 {reach_of(degrees, degrees_), Activation::kSilu});
    hidden_ = widths[k] == widths[k - 1] ? net.add(hidden_, y) : y;
    degrees_ = degrees;
  }
}

std::vector<int> Made::hidden_degrees(int units) const {
  if (masking_ == Masking::kAutoregressive) return spread_degrees(units, dim_);
  std::vector<int> degrees(units, dim_ / 2);
  std::fill_n(degrees.begin(), units / 5, 0);
  return degrees;
}

ValueId Made::parameters(const std::string& name, int per_column) const {
  std::vector<int> degrees = spread_degrees(dim_ * per_column, dim_);
  if (masking_ == Masking::kCoupling) {
    for (int& degree : degrees) degree = degree < dim_ / 2 ? 0 : dim_ / 2;
  }
  const std::vector<int> reach = reach_of(degrees, degrees_);
  return net_.linear(name, hidden_, {reach, Activation::kIdentity, kNoValue, kHeadGain});
}

}  // namespace nsbi
