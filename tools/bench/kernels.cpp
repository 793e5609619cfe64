// The linear layer's speed, forward and backward, as a share of one core's multiply-add peak.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>

#include "graph/builder.h"
#include "native/executor.h"

namespace {

// The best of several timings, in billions of floating-point operations a second.
double gigaflops(double operations, const std::function<void()>& work) {
  const int repeats = std::max(1, static_cast<int>(2e9 / operations));
  double best = 0;
  for (int trial = 0; trial < 15; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < repeats; ++k) work();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, operations * repeats / elapsed.count() / 1e9);
  }
  return best;
}

using Vec4 = float __attribute__((vector_size(16)));
using Vec8 = float __attribute__((vector_size(32)));
using Vec16 = float __attribute__((vector_size(64)));

constexpr int kChains = 12;
constexpr int kLinks = 100000;
volatile float opaque = 0.5F;

// Independent multiply-adds that never leave the registers.
template <class Vec>
inline __attribute__((always_inline)) void multiply_adds() {
  const Vec factor = Vec{} + opaque;
  Vec sums[kChains];
#pragma GCC unroll 12
  for (Vec& sum : sums) sum = Vec{} + opaque;
  for (int link = 0; link < kLinks; ++link) {
#pragma GCC unroll 12
    for (Vec& sum : sums) sum = sum * factor + factor;
  }
#pragma GCC unroll 12
  for (const Vec& sum : sums) opaque = 0.25F * sum[0] + 0.25F * sum[1];
}

#ifdef NSBI_HAS_AVX
__attribute__((target("avx2,fma"))) void multiply_adds_8() { multiply_adds<Vec8>(); }
__attribute__((target("avx512f"))) void multiply_adds_16() { multiply_adds<Vec16>(); }
#endif

double peak_speed(int lanes) {
  void (*work)() = [] { multiply_adds<Vec4>(); };
#ifdef NSBI_HAS_AVX
  if (lanes > 4) work = lanes == 8 ? multiply_adds_8 : multiply_adds_16;
#endif
  return gigaflops(2.0 * kChains * kLinks * lanes, work);
}

double layer_speed(int units, int rows, const nsbi::Kernels& kernels) {
  nsbi::Builder net(nsbi::Random(1));
  const nsbi::ValueId x = net.input("x", units);
  const nsbi::ValueId y = net.linear("layer", x, {net.dense(x, units)});
  const nsbi::Network network = net.finish();
  nsbi::Executor executor(network.graph, {{}, {y}, true, {x}}, rows, kernels);
  std::fill_n(executor.value(x), units * executor.stride(), 0.5F);
  std::fill_n(executor.gradient(y), units * executor.stride(), 0.25F);
  nsbi::Floats dweights(network.weights.size());
  return gigaflops(6.0 * units * units * rows, [&] {
    executor.forward(network.weights.data(), rows);
    executor.backward(dweights.data());
  });
}

}  // namespace

int main() {
  constexpr int kRows = 96;  // a shard of the default batch
  for (const nsbi::Kernels* kernels : nsbi::available_kernels()) {
    const double peak = peak_speed(kernels->lanes);
    for (const int units : {48, 256}) {
      const double speed = layer_speed(units, kRows, *kernels);
      std::printf("%s, %d units: %.0f GFLOP/s, %.0f%% of a peak of %.0f\n", kernels->name, units,
                  speed, 100 * speed / peak, peak);
    }
  }
}
