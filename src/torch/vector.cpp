#include "torch/vector.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

namespace nsbi::torch {

Vector::Vector(const Place& place, std::size_t size)
    : place_(place), data_(at::zeros({static_cast<std::int64_t>(size)}, place.floats())) {}

const Layer& Vector::layer(const Operation& linear) const {
  Layer& layer = layers_[linear.weight_offset];
  if (!layer.matrix.defined()) {
    const auto offset = static_cast<std::int64_t>(linear.weight_offset);
    const std::int64_t size = std::int64_t{linear.x_width} * linear.y_width;
    layer.matrix = data_.narrow(0, offset, size).view({linear.y_width, linear.x_width});
    layer.transposed = layer.matrix.t();
    layer.bias_column = data_.narrow(0, offset + size, linear.y_width).unsqueeze(1);
  }
  return layer;
}

void Vector::write(const float* from) {
  place_.run(
      [&] { data_.copy_(at::from_blob(const_cast<float*>(from), data_.sizes(), at::kFloat)); });
}

void Vector::read(float* to) const {
  place_.run([&] { at::from_blob(to, data_.sizes(), at::kFloat).copy_(data_); });
}

void Vector::clear() {
  place_.run([&] { data_.zero_(); });
}

double Vector::sum_squares() const {
  return place_.run([&] { return data_.dot(data_).item<float>(); });
}

double adam(const AdamStep<DeviceVector>& step) {
  const Tensor& weights = Vector::of(*step.weights).data();
  const Tensor& mean = Vector::of(*step.mean).data();
  const Tensor& mean_square = Vector::of(*step.mean_square).data();
  const Tensor penalised = weights * Vector::of(*step.penalised).data();
  const Tensor gradient = Vector::of(*step.gradient).data() * step.gradient_scale;
  if (step.l2 > 0) gradient.add_(penalised, step.l2);
  mean.lerp_(gradient, 1 - step.beta1);
  mean_square.mul_(step.beta2).addcmul_(gradient, gradient, 1 - step.beta2);
  weights.add_(penalised, -step.decay)
      .addcdiv_(mean, mean_square.sqrt().add_(step.epsilon), -step.rate);
  if (step.average != nullptr) Vector::of(*step.average).data().lerp_(weights, step.average_rate);
  return step.l2 > 0 ? penalised.dot(penalised).item<float>() : 0;
}

void add_group_lasso(const Layer& weights, float strength, float floor, const Layer& gradient) {
  const Tensor norms = (weights.matrix * weights.matrix).sum(0, true).add_(floor).sqrt_();
  gradient.matrix.addcdiv_(weights.matrix, norms, strength);
}

}  // namespace nsbi::torch
