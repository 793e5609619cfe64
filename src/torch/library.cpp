// The entry point of the LibTorch executor.

#include "torch/cases.h"
#include "torch/program.h"

// After place.h, which chooses the small headers.
#include <ATen/Context.h>
#include <torch/csrc/api/include/torch/version.h>

namespace nsbi::torch {
namespace {

class TorchDevice : public Device {
 public:
  TorchDevice(const char* name, int threads, const Failure& fail)
      : place_(at::Device(name), threads, fail) {}

  bool is_cpu() const override { return place_.device().is_cpu(); }

  std::unique_ptr<DeviceVector> vector(std::size_t size) override {
    return place_.run([&] { return std::make_unique<Vector>(place_, size); });
  }

  std::unique_ptr<DeviceProgram> program(const Operations& nodes,
                                         const std::vector<ValueId>& differentiated,
                                         const DeviceVector& weights) override {
    return torch::program(place_, nodes, differentiated, Vector::of(weights));
  }

  std::unique_ptr<DeviceCases> cases(const HostCases& host) override {
    return place_.run([&] { return torch::cases(place_, host); });
  }

  double adam(const AdamStep<DeviceVector>& step) override {
    return place_.run([&] { return torch::adam(step); });
  }

  void add_group_lasso(const Operation& layer, float strength, float floor,
                       const DeviceVector& weights, DeviceVector& gradient) override {
    place_.run([&] {
      torch::add_group_lasso(Vector::of(weights).layer(layer), strength, floor,
                             Vector::of(gradient).layer(layer));
    });
  }

 private:
  Place place_;
};

int count_devices(const char* name) {
  const at::Device device(name);
  if (device.is_cuda()) return static_cast<int>(at::getNumGPUs());
  return device.is_cpu() || at::hasMPS() ? 1 : 0;
}

std::unique_ptr<Device> open_device(const char* name, int threads, const Failure& fail) {
  return reporting(fail, [&] { return std::make_unique<TorchDevice>(name, threads, fail); });
}

}  // namespace
}  // namespace nsbi::torch

const nsbi::TorchLibrary* nsbi_torch_library() {
  static const nsbi::TorchLibrary library{TORCH_VERSION, nsbi::torch::count_devices,
                                          nsbi::torch::open_device};
  return &library;
}
