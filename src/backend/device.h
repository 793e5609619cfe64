#pragma once

// The interface between the engine and the LibTorch executor, which is a second shared object.
// That may be built for another ABI of std::string, so none crosses here.

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "core/adam_step.h"
#include "graph/op.h"

namespace nsbi {

// Some nodes of a graph, in order. The graph outlives whatever is made from them.
using Operations = std::vector<const Operation*>;

// A value in the host's memory, column-major.
struct HostValue {
  ValueId id;
  float* data;
  int rows;
  int width;
  std::ptrdiff_t stride;
};
using HostValues = std::vector<HostValue>;

// Hears what LibTorch refused or failed to do, such as to find memory. It must throw.
using Failure = std::function<void(const char* message)>;

// A number for each weight of a network. It starts at zero.
class DeviceVector {
 public:
  virtual ~DeviceVector() = default;
  virtual void write(const float* from) = 0;
  virtual void read(float* to) const = 0;
  virtual void clear() = 0;
  virtual double sum_squares() const = 0;
};

// Part of a graph at fixed weights, on values that come from the host and return to it.
class DeviceProgram {
 public:
  virtual ~DeviceProgram() = default;
  virtual void forward(const HostValues& given, const HostValues& wanted) = 0;
  // Of the last forward(), to the inputs that the program differentiates.
  virtual void backward(const HostValue& seed, const HostValues& gradients) = 0;
  // A distribution's step finds its noise among `given`: normal in its x, and uniform in its y.
  virtual void invert(const std::vector<InverseStep>& schedule, const HostValues& given,
                      const HostValues& wanted) = 0;
};

// One sequence of each case, and the nodes that take it from the value `elements` to its summary.
struct HostSummary {
  const Operation* summary;
  ValueId elements;
  Operations nodes;
  HostValues sequences;      // equal pointers are one sequence
  std::vector<int> heights;  // of each, which is 0 unless it is an image
};

// Cases in the host's memory, and the nodes that take them to the value `wanted`.
struct HostCases {
  const float* table;  // row-major, starting with the columns of `inputs`
  std::size_t rows;
  std::size_t width;
  Operations inputs;
  Operations nodes;
  ValueId wanted;
  std::vector<HostSummary> summaries = {};
};

// Rows of such cases. The first input comes from `first_rows`, and the others from `rows`.
struct DeviceBatch {
  const int* first_rows;
  const int* rows;
  const int* sequence_rows;
  int count;
  HostValues edited;  // these inputs come from the host instead
};

// Cases that stay on the device.
class DeviceCases {
 public:
  virtual ~DeviceCases() = default;
  // backward() may follow if there is a `gradient`, to which it adds that of the seeded outputs.
  virtual void forward(const DeviceBatch& batch, const DeviceVector& weights,
                       DeviceVector* gradient, const HostValue& output) = 0;
  virtual void backward(const HostValue& seed) = 0;
};

// A CPU or a GPU, for one thread. It must outlive all that it makes.
class Device {
 public:
  virtual ~Device() = default;
  virtual bool is_cpu() const = 0;

  virtual std::unique_ptr<DeviceVector> vector(std::size_t size) = 0;
  virtual std::unique_ptr<DeviceProgram> program(const Operations& nodes,
                                                 const std::vector<ValueId>& differentiated,
                                                 const DeviceVector& weights) = 0;
  virtual std::unique_ptr<DeviceCases> cases(const HostCases& cases) = 0;

  // Returns the penalised weights' sum of squares before the update, if `l2` is positive.
  virtual double adam(const AdamStep<DeviceVector>& step) = 0;
  // As GroupLasso::add_gradient().
  virtual void add_group_lasso(const Operation& layer, float strength, float floor,
                               const DeviceVector& weights, DeviceVector& gradient) = 0;
};

struct TorchLibrary {
  const char* version;
  // A name is "cpu", "cuda" or "mps".
  int (*count_devices)(const char* name);
  std::unique_ptr<Device> (*open)(const char* name, int threads, const Failure& fail);
};

}  // namespace nsbi

// The shared object's one symbol.
extern "C" __attribute__((visibility("default"))) const nsbi::TorchLibrary* nsbi_torch_library();
