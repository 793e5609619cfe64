// Every op's backward pass against finite differences, at each vector width.

#include <functional>

#include "helpers.h"
#include "networks/density.h"

namespace nsbi {
namespace {

constexpr int kRows = 13;  // leaves a partly filled vector

// Checks the gradient of a randomly seeded sum of the outputs, for each input and weight.
void check_gradients(Network network, double input_scale = 1) {
  const Graph& graph = network.graph;
  at_each_width([&](const Kernels& kernels) {
    Random random(3);
    Executor executor(graph, {{}, {graph.output()}, true, graph.inputs()}, kRows, kernels);
    for (const ValueId input : graph.inputs()) {
      view(executor, input, kRows) =
          (input_scale * normal_matrix(kRows, graph.width(input), random)).cast<float>();
    }
    const Matrix seed = normal_matrix(kRows, graph.width(graph.output()), random);
    const auto objective = [&] {
      executor.forward(network.weights.data(), kRows);
      return view(executor, graph.output(), kRows).cast<double>().cwiseProduct(seed).sum();
    };

    // Twice, so that stale gradient buffers would show.
    Floats dweights;
    for (int pass = 0; pass < 2; ++pass) {
      objective();
      for (Index j = 0; j < seed.cols(); ++j) {
        float* column = executor.gradient(graph.output()) + j * executor.stride();
        Eigen::VectorXf::Map(column, round_up(kRows, kRowMultiple)).setZero();
        Eigen::VectorXf::Map(column, kRows) = seed.col(j).cast<float>();
      }
      dweights.assign(network.weights.size(), 0);
      executor.backward(dweights.data());
    }

    const auto check = [&](float& value, double gradient) {
      const auto value_at = [&](float moved) {
        value = moved;
        return objective();
      };
      CHECK(slope_error(value_at, value, gradient) < 4e-3 * (1 + std::abs(gradient)));
    };
    for (const ValueId input : graph.inputs()) {
      for (int j = 0; j < graph.width(input); ++j) {
        for (int i = 0; i < kRows; ++i) {
          const std::ptrdiff_t at = j * executor.stride() + i;
          check(executor.value(input)[at], executor.gradient(input)[at]);
        }
      }
    }
    for (std::size_t k = 0; k < dweights.size(); ++k) {
      if (network.weights[k] != 0) {
        check(network.weights[k], dweights[k]);
      } else {
        CHECK(dweights[k] == 0);  // masked, or padding
      }
    }
  });
}

// An op on inputs of the given widths.
Network op_network(int x_width, int p_width,
                   const std::function<void(Builder&, ValueId, ValueId)>& op) {
  Builder net(Random(1));
  const ValueId x = net.input("x", x_width);
  op(net, x, net.input("p", p_width));
  return net.finish();
}

void sum_both(Builder& net, Bijection step) { net.add(net.normal(step.y), step.log_det); }

TEST_CASE("gradient of linear, dense and masked, with each activation") {
  for (const auto activation : {Activation::kIdentity, Activation::kRelu, Activation::kSilu}) {
    for (const std::vector<int>& reach : {std::vector<int>(6, 7), {0, 0, 1, 3, 3, 4, 6, 6, 6}}) {
      check_gradients(op_network(7, static_cast<int>(reach.size()), [&](auto& net, auto x, auto p) {
        net.linear("layer", x, {reach, activation, p});
      }));
    }
  }
}

TEST_CASE("gradient of add, multiply, permute and normal") {
  check_gradients(op_network(3, 3, [](auto& net, auto x, auto p) {
    net.normal(net.add(net.add(net.multiply(net.reverse(x), p), p), x));
  }));
}

TEST_CASE("gradient of subtract, and of the bounded activations") {
  check_gradients(op_network(3, 3, [](auto& net, auto x, auto p) {
    const ValueId gate = net.linear("a", net.subtract(x, p), {{3, 3}, Activation::kSigmoid});
    net.linear("b", gate, {{2, 2}, Activation::kTanh});
  }));
}

TEST_CASE("gradient of affine") {
  check_gradients(
      op_network(3, 6, [](auto& net, auto x, auto p) { sum_both(net, net.affine(x, p)); }), 0.6);
}

TEST_CASE("gradient of spline, inside and outside its interval") {
  for (const int bins : {2, 5}) {
    check_gradients(
        op_network(2, 2 * spline_parameters(bins),
                   [&](auto& net, auto x, auto p) { sum_both(net, net.spline(x, p, bins, 1.0)); }),
        0.6);
  }
}

TEST_CASE("gradient of mixture") {
  for (const int dim : {1, 4}) {
    check_gradients(op_network(dim, 3 * mixture_parameters(dim),
                               [](auto& net, auto x, auto p) { net.mixture(x, p, 3); }),
                    0.5);
  }
}

TEST_CASE("gradient of categorical and bernoulli") {
  check_gradients(op_network(1, 1, [](auto& net, auto x, auto p) { net.bernoulli(x, p); }));
  check_gradients(op_network(4, 4, [](auto& net, auto x, auto p) { net.categorical(x, p); }));
}

TEST_CASE("gradient of binned") {
  check_gradients(op_network(kBinColumns, 2 * kBinnedParameters,
                             [](auto& net, auto x, auto p) { net.binned(x, p, 2); }));
}

TEST_CASE("gradient of each whole model, whose buffers are shared and reused") {
  for (const Family family :
       {Family::kMaf, Family::kNsf, Family::kMdn, Family::kSplineCoupling, Family::kField}) {
    Network network =
        conditional_density({family, {5, 5, 4}, 2, 2, 3, 3.0, {4, 2}}, {3, 3, {2}}, Random(5));
    Random random(6);
    perturb(network, 0.1, random);
    check_gradients(network, 0.7);
  }
}

}  // namespace
}  // namespace nsbi
