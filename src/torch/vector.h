#pragma once

#include <unordered_map>

#include "torch/place.h"

namespace nsbi::torch {

// Views of one linear layer's part of a vector.
struct Layer {
  Tensor matrix;  // outputs by inputs
  Tensor transposed;
  Tensor bias_column;
};

class Vector : public DeviceVector {
 public:
  Vector(const Place& place, std::size_t size);

  static const Vector& of(const DeviceVector& vector) { return static_cast<const Vector&>(vector); }
  const Tensor& data() const { return data_; }
  const Layer& layer(const Operation& linear) const;

  void write(const float* from) override;
  void read(float* to) const override;
  void clear() override;
  double sum_squares() const override;

 private:
  const Place& place_;
  Tensor data_;
  mutable std::unordered_map<std::size_t, Layer> layers_;  // by offset
};

// As in Device.
double adam(const AdamStep<DeviceVector>& step);
void add_group_lasso(const Layer& weights, float strength, float floor, const Layer& gradient);

}  // namespace nsbi::torch
