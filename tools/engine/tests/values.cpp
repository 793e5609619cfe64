// Forward values against Eigen and the standard library, at each vector width.

#include <Eigen/LU>

#include "helpers.h"
#include "train/adam.h"

namespace nsbi {
namespace {

Matrix evaluate(const Network& network, const std::vector<Matrix>& inputs, const Kernels& kernels) {
  const auto rows = static_cast<int>(inputs[0].rows());
  Executor executor(network.graph, {{}, {network.graph.output()}}, rows, kernels);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    view(executor, network.graph.inputs()[k], rows) = inputs[k].cast<float>();
  }
  executor.forward(network.weights.data(), rows);
  return view(executor, network.graph.output(), rows).cast<double>();
}

TEST_CASE("a linear layer and its gradients match Eigen at every tile remainder") {
  at_each_width([](const Kernels& kernels) {
    Random random(1);
    for (int trial = 0; trial < 200; ++trial) {
      const int rows = 8 * (1 + trial % 7);
      const int inputs = 1 + trial % 11;
      const int outputs = 1 + trial % 13;
      Builder net(random.fork(trial));
      const ValueId x = net.input("x", inputs);
      const ValueId y = net.linear("layer", x, {net.dense(x, outputs)});
      const Network network = net.finish();
      const float* data = network.weights.data();
      const Matrix weights = Eigen::MatrixXf::Map(data, inputs, outputs).cast<double>();
      const Vector bias = Eigen::VectorXf::Map(data + weights.size(), outputs).cast<double>();
      const Matrix values = normal_matrix(rows, inputs, random);
      const Matrix seed = normal_matrix(rows, outputs, random);

      Executor executor(network.graph, {{}, {y}, true, {x}}, rows, kernels);
      view(executor, x, rows) = values.cast<float>();
      executor.forward(data, rows);
      gradient_view(executor, y, rows) = seed.cast<float>();
      Floats dweights(network.weights.size());
      executor.backward(dweights.data());

      CHECK(largest_gap(view(executor, y, rows).cast<double>(),
                        (values * weights).rowwise() + bias.transpose()) < 1e-5);
      CHECK(largest_gap(gradient_view(executor, x, rows).cast<double>(),
                        seed * weights.transpose()) < 1e-5);
      CHECK(largest_gap(Eigen::MatrixXf::Map(dweights.data(), inputs, outputs).cast<double>(),
                        values.transpose() * seed) < 1e-4);
    }
  });
}

TEST_CASE("SiLU and the Bernoulli log-probability hold far into both tails") {
  const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(4001, -200, 200);
  at_each_width([&](const Kernels& kernels) {
    Builder silu(Random(1));
    const ValueId input = silu.input("x", 1);
    silu.linear("unit", input, {{1}, Activation::kSilu});
    Network unit = silu.finish();
    unit.weights[0] = 1;
    unit.weights[1] = 0;
    const Eigen::ArrayXd expected = x / (1 + (-x).exp());
    CHECK(((evaluate(unit, {x}, kernels).array() - expected) / (1 + x.abs())).abs().maxCoeff() <
          3e-7);

    Builder coin(Random(1));
    const ValueId outcome = coin.input("outcome", 1);
    coin.bernoulli(outcome, coin.input("logit", 1));
    const Eigen::ArrayXd found = evaluate(coin.finish(), {Vector::Zero(x.size()), x}, kernels);
    CHECK(((found + x.exp().log1p()) / (1 + x.abs())).abs().maxCoeff() < 3e-7);
  });
}

TEST_CASE("a mixture's density is that of its full covariances") {
  constexpr int kDim = 3;
  constexpr int kBlock = mixture_parameters(kDim);
  Random random(2);
  const Matrix x = normal_matrix(9, kDim, random);
  const Matrix p = 0.7 * normal_matrix(9, Index{2} * kBlock, random);
  Builder net(Random(1));
  const ValueId input = net.input("x", kDim);
  net.mixture(input, net.input("p", 2 * kBlock), 2);
  const Network network = net.finish();
  const double bound = network.graph.nodes().back().bound;

  Vector expected(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    double density = 0;
    for (const Index start : {0, kBlock}) {
      const Vector own = p.row(i).segment(start, kBlock);
      const Eigen::ArrayXd raw = own.segment(1 + kDim, kDim);
      Matrix root(kDim, kDim);
      root << 1, own[7], own[8], 0, 1, own[9], 0, 0, 1;
      root = (raw * bound / (bound + raw.abs())).exp().matrix().asDiagonal() * root;
      const Matrix precision = root.transpose() * root;
      const Vector deviation = x.row(i).transpose() - own.segment(1, kDim);
      density += std::sqrt(precision.determinant()) *
                 std::exp(own[0] - 0.5 * (deviation.dot(precision * deviation) + kDim * kLogTwoPi));
    }
    expected[i] = std::log(density / (std::exp(p(i, 0)) + std::exp(p(i, kBlock))));
  }
  at_each_width([&](const Kernels& kernels) {
    CHECK(largest_gap(evaluate(network, {x, p}, kernels), expected) < 1e-4);
  });
}

TEST_CASE("Adam follows its formula, and penalises no bias") {
  at_each_width([](const Kernels& kernels) {
    Builder net(Random(4));
    const ValueId x = net.input("x", 1);
    net.linear("layer", x, {{1}});
    Network network = net.finish();
    Adam adam(network.graph, kernels, 0.999);
    WeightVector gradient(Floats(network.weights.size()));
    WeightVector trained(network.weights);
    WeightVector average(network.weights);

    Eigen::Array2d weights(network.weights[0], network.weights[1]);
    const Eigen::Array2d penalised(1, 0);
    Eigen::Array2d expected_average = weights;
    Eigen::Array2d mean(0, 0);
    Eigen::Array2d square(0, 0);
    for (int t = 1; t <= 5; ++t) {
      gradient.edit()[0] = gradient.edit()[1] = std::cos(static_cast<float>(t));
      const double squares = adam.step(gradient, {0.1, 0.5, 0.3, 0.2, 0.25}, trained, &average);
      CHECK(squares == doctest::Approx(weights[0] * weights[0]).epsilon(1e-4));
      const Eigen::Array2d g = 0.5 * gradient.read()[0] + 0.3 * penalised * weights;
      mean = 0.9 * mean + 0.1 * g;
      square = 0.999 * square + 0.001 * g.square();
      weights -= 0.1 * (0.2 * penalised * weights +
                        mean / (1 - std::pow(0.9, t)) / (square / (1 - std::pow(0.999, t))).sqrt());
      expected_average += 0.25 * (weights - expected_average);
    }
    CHECK(largest_gap(Eigen::Vector2d(trained.read()[0], trained.read()[1]), weights) < 1e-4);
    CHECK(largest_gap(Eigen::Vector2d(average.read()[0], average.read()[1]), expected_average) <
          1e-4);
  });
}

}  // namespace
}  // namespace nsbi
