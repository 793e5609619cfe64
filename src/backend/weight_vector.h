#pragma once

#include <memory>

#include "backend/device.h"
#include "core/buffer.h"
#include "core/runtime.h"

namespace nsbi {

// A number for each weight of a network. It stays where it was last changed, on the host or on a
// device, and is copied only when the other one asks for it.
class WeightVector {
 public:
  explicit WeightVector(Floats values = {}) : host_(std::move(values)) {}

  std::size_t size() const { return host_.size(); }

  const Floats& read() const;
  Floats& edit();
  const DeviceVector& read(Device& device) const;
  DeviceVector& edit(Device& device);

  void assign_zeros(std::size_t size, Backend backend);
  double sum_squares(Backend backend) const;

 private:
  mutable Floats host_;
  mutable std::unique_ptr<DeviceVector> device_;
  mutable bool is_on_host_ = true;
  mutable bool is_on_device_ = false;
};

}  // namespace nsbi
