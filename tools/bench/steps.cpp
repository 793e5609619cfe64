// Milliseconds for a training step, on the native executor and on LibTorch. steps.py has the same
// jobs in plain PyTorch.
//
//   step_bench [cpu, cuda or native] [threads] [prefix of jobs]

#include <chrono>
#include <cstdio>
#include <string>

#include "core/matrix.h"
#include "networks/density.h"
#include "train/batch_loss.h"
#include "train/optimiser.h"
#include "train/row_cycle.h"

namespace {

using namespace nsbi;
using Clock = std::chrono::steady_clock;

constexpr int kDim = 5;
constexpr int kContext = 8 + kDim;  // the outputs, and the linear prediction

struct Job {
  std::string name;
  Family family;
  int units;
  int batch;
  int length = 0;  // of a series
};

// The default network of npe() for 5 parameters and 8 outputs, but for its width.
Network network_for(const Job& job) {
  DensitySpec spec{job.family, {job.units, job.units}, 3, 10, 8, 4.0, {}};
  if (job.length > 0) spec.summaries = {{SummarySpec::kCnn, {16, 16, 16}, 16, 3}};
  const std::vector columns(spec.summaries.size(), 1);
  return conditional_density(spec, {kContext, kDim, {}, 0, columns}, Random(1));
}

double step_milliseconds(const Job& job, const Network& network, Runtime runtime) {
  Random random(2);
  const std::vector<int> rows = row_numbers(10 * job.batch);
  Table table(rows.size(), kContext + kDim);
  std::generate_n(table.row(0), table.rows() * table.width(), [&] { return random.normal(); });
  table.sequences.resize(job.length > 0 ? 1 : 0);
  while (job.length > 0 && table.sequences[0].size() < rows.size()) {
    table.sequences[0].push_back(
        std::make_shared<Sequence>(normal_vector(job.length, random).cast<float>()));
  }

  BatchLoss objective(network.graph, table, kTrainingTileRows, runtime);
  Optimiser optimiser(network, {1, job.batch, 1e-3, 1, 5}, static_cast<double>(rows.size()), 1e4,
                      runtime);
  RowCycle cycle(rows, random);
  std::vector<double> times;
  for (const auto begin = Clock::now();
       times.size() < 10 || Clock::now() < begin + std::chrono::seconds(1);) {
    const auto start = Clock::now();
    objective.loss_and_gradient(optimiser.weights(), cycle.next(job.batch), job.batch);
    optimiser.step(objective.gradient(), 1);
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  // The median, after the steps in which a device warms up.
  std::sort(times.begin() + 5, times.end());
  return times[(times.size() + 5) / 2];
}

}  // namespace

int main(int count, char** arguments) {
  const std::string name = count > 1 ? arguments[1] : "native";
  const int threads = count > 2 ? std::stoi(arguments[2]) : 1;
  const std::string prefix = count > 3 ? arguments[3] : "";
  std::unique_ptr<Device> device;
#ifdef NSBI_HAS_TORCH
  const Failure fail = [](const char* message) { throw std::runtime_error(message); };
  if (name != "native") device = nsbi_torch_library()->open(name.c_str(), threads, fail);
#endif

  std::vector<Job> jobs{{"nsf-512", Family::kNsf, 512, 4096},
                        {"cnn-2000", Family::kMaf, 40, 200, 2000}};
  for (const int units : {40, 128, 256, 512, 1024}) {
    jobs.push_back({"maf-" + std::to_string(units), Family::kMaf, units, 200});
  }
  const Kernels& kernels = *available_kernels().back();
  for (const Job& job : jobs) {
    if (job.name.rfind(prefix, 0) != 0) continue;
    const Network network = network_for(job);
    Team team(threads);
    std::printf("%-9s %9zu weights   native %9.3f ms", job.name.c_str(), network.weights.size(),
                step_milliseconds(job, network, {kernels, team}));
    if (device) {
      Team alone(1);
      std::printf("   LibTorch on %s %9.3f ms", name.c_str(),
                  step_milliseconds(job, network, {{kernels, device.get()}, alone}));
    }
    std::printf("\n");
  }
}
