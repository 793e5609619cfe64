#include "backend/weight_vector.h"

#include <algorithm>

namespace nsbi {

const Floats& WeightVector::read() const {
  if (!is_on_host_) {
    device_->read(host_.data());
    is_on_host_ = true;
  }
  return host_;
}

Floats& WeightVector::edit() {
  read();
  is_on_device_ = false;
  return host_;
}

const DeviceVector& WeightVector::read(Device& device) const {
  if (!device_) device_ = device.vector(size());
  if (!is_on_device_) {
    device_->write(host_.data());
    is_on_device_ = true;
  }
  return *device_;
}

DeviceVector& WeightVector::edit(Device& device) {
  read(device);
  is_on_host_ = false;
  return *device_;
}

void WeightVector::assign_zeros(std::size_t size, Backend backend) {
  if (size != host_.size()) {
    *this = WeightVector(Floats(size));
  } else if (backend.device != nullptr) {
    edit(*backend.device).clear();
  } else {
    std::fill_n(edit().data(), size, 0.0F);
  }
}

double WeightVector::sum_squares(Backend backend) const {
  if (backend.device != nullptr) return read(*backend.device).sum_squares();
  return backend.kernels.sum_squares(size(), read().data());
}

}  // namespace nsbi
