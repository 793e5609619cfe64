#pragma once

#include <cstdlib>

#include "../tests/helpers.h"
#include "backend/device.h"
#include "core/runtime.h"

namespace nsbi {

// The two executors. NEURALSBI_DEVICE names LibTorch's device, which is the CPU by default.
struct Both {
  static const char* device_name() {
    const char* name = std::getenv("NEURALSBI_DEVICE");
    return name == nullptr ? "cpu" : name;
  }

  static void fail(const char* message) { throw std::runtime_error(message); }

  Team team{1};
  std::unique_ptr<Device> device = nsbi_torch_library()->open(device_name(), 1, fail);
  Runtime native{*available_kernels().back(), team};
  Runtime torch{{native.kernels, device.get()}, team};
};

// The largest difference, relative to one or to the value.
inline double relative_gap(const Matrix& found, const Matrix& expected) {
  return ((found - expected).array().abs() / (1 + expected.array().abs()))
      .maxCoeff<Eigen::PropagateNaN>();
}

inline Vector as_vector(const Floats& values) {
  return Eigen::VectorXf::Map(values.data(), static_cast<Index>(values.size())).cast<double>();
}

}  // namespace nsbi
