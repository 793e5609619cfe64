// The properties that every density model must have. R's tests add that each reloads.

#include <Eigen/LU>

#include "backend/conditioned.h"
#include "backend/ode.h"
#include "helpers.h"
#include "networks/density.h"

namespace nsbi {
namespace {

constexpr int kContext = 2;

Network bent_model(Family family, int dim, std::vector<int> levels = {}) {
  const bool couples = family == Family::kAffineCoupling || family == Family::kSplineCoupling;
  const int transforms = couples ? 2 : 3;  // a coupling transform is two steps
  Network network = conditional_density({family, {12, 12}, transforms, 3, 6, 3.0, {}},
                                        {kContext, dim, std::move(levels)}, Random(dim));
  Random random(9);
  perturb(network, 0.1, random);
  return network;
}

ValueId latent_of(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (node.op == Op::kNormal) return node.x;
  }
  return kNoValue;
}

void check_flow(const Network& network, int dim, const Kernels& kernels) {
  constexpr int kRows = 21;
  const Graph& graph = network.graph;
  const ValueId context = graph.inputs().front();
  const ValueId target = graph.inputs().back();
  Executor executor(graph, {{}, {graph.output()}}, kRows, kernels);
  Random random(1);
  view(executor, context, kRows) = normal_matrix(kRows, kContext, random).cast<float>();
  const auto to_latent = [&](const Matrix& targets) -> Matrix {
    view(executor, target, kRows) = targets.cast<float>();
    executor.forward(network.weights.data(), kRows);
    return view(executor, latent_of(graph), kRows).cast<double>();
  };

  executor.invert(inversion_schedule(graph, {context}, {target}, graph.output()),
                  network.weights.data(), kRows, random);
  const Matrix noise = view(executor, latent_of(graph), kRows).cast<double>();
  const Matrix draws = view(executor, target, kRows).cast<double>();
  CHECK(largest_gap(draws, noise) > 0.3);  // the flow is no identity
  CHECK(largest_gap(to_latent(draws), noise) < 2e-4);
  const Vector log_density = view(executor, graph.output(), kRows).cast<double>();

  // Rounding spoils a small step and a sharp bend a large one, so the best of three counts.
  Vector errors = Vector::Constant(kRows, kInfinity);
  for (const double step : {0x1p-9, 0x1p-12, 0x1p-15}) {
    std::vector<Matrix> jacobians(kRows, Matrix(dim, dim));
    for (int j = 0; j < dim; ++j) {
      Matrix nudge = Matrix::Zero(kRows, dim);
      nudge.col(j).setConstant(step);
      const Matrix slopes = (to_latent(draws + nudge) - to_latent(draws - nudge)) / (2 * step);
      for (int i = 0; i < kRows; ++i) jacobians[i].col(j) = slopes.row(i);
    }
    for (int i = 0; i < kRows; ++i) {
      const double expected = std::log(std::abs(jacobians[i].determinant())) -
                              0.5 * (noise.row(i).squaredNorm() + dim * kLogTwoPi);
      errors[i] = std::min(errors[i], std::abs(log_density[i] - expected));
    }
  }
  CHECK(errors.maxCoeff() < 0.01);
}

// Sums the density over a grid, with each level of a discrete target, and compares the moments with
// those of draws.
constexpr int kPoints = 400;
void check_mass_and_draws(Conditional&& model, int levels, int dim) {
  constexpr double kReach = 12;
  model.condition(Eigen::RowVector2d(0.5, -1), std::vector<int>(kPoints));
  const Vector axis = Vector::LinSpaced(kPoints, -kReach, kReach);
  const double cell = std::pow(axis[1] - axis[0], dim);

  double mass = 0;
  Vector mean = Vector::Zero(levels + dim);
  Matrix square = Matrix::Zero(levels + dim, levels + dim);
  for (int level = 0; level < std::max(levels, 1); ++level) {
    for (int line = 0; line < (dim == 2 ? kPoints : 1); ++line) {
      Matrix points = Matrix::Zero(kPoints, levels + dim);
      if (levels > 0) points.col(level).setOnes();
      points.rightCols(1).setConstant(axis[line]);
      points.col(levels) = axis;
      const Vector weights = cell * model.log_density(points).array().exp();
      mass += weights.sum();
      mean += points.transpose() * weights;
      square += points.transpose() * weights.asDiagonal() * points;
    }
  }
  CHECK(mass == doctest::Approx(1).epsilon(2e-3));

  constexpr int kTiles = 100;
  Random random(2);
  for (int tile = 0; tile < kTiles; ++tile) {
    const Matrix draws = model.draw(kPoints, random);
    mean -= draws.colwise().mean() / kTiles;
    square -= draws.transpose() * draws / (kPoints * kTiles);
  }
  CHECK(mean.cwiseAbs().maxCoeff() < 0.025);
  CHECK(square.cwiseAbs().maxCoeff() < 0.07);
}

TEST_CASE("every flow inverts, and its density has the right Jacobian") {
  at_each_width([](const Kernels& kernels) {
    for (const Family family :
         {Family::kMaf, Family::kNsf, Family::kAffineCoupling, Family::kSplineCoupling}) {
      for (const int dim : {1, 2, 5, 14}) {  // 14 is more than the hidden units
        CAPTURE(dim);
        check_flow(bent_model(family, dim), dim, kernels);
      }
    }
  });
}

TEST_CASE("every model integrates to one, and its draws follow its density") {
  at_each_width([](const Kernels& kernels) {
    for (const Family family : {Family::kMaf, Family::kNsf, Family::kMdn}) {
      check_mass_and_draws(Conditioned(bent_model(family, 1), kPoints, kernels), 0, 1);
      check_mass_and_draws(Conditioned(bent_model(family, 2), kPoints, kernels), 0, 2);
      check_mass_and_draws(Conditioned(bent_model(family, 1, {3}), kPoints, kernels), 3, 1);
    }
  });
}

TEST_CASE("so does the solution of an ODE") {
  for (const int levels : {0, 3}) {
    const Network network =
        bent_model(Family::kField, 1, std::vector<int>(levels > 0 ? 1 : 0, levels));
    check_mass_and_draws(
        Ode(network, *field_of(network.graph), kPoints, *available_kernels().back()), levels, 1);
  }
}

TEST_CASE("inversion computes each column of each layer once") {
  const Network network = bent_model(Family::kNsf, 5);
  const Graph& graph = network.graph;
  std::vector<int> columns(graph.value_count());
  for (const InverseStep& step :
       inversion_schedule(graph, {0}, {graph.inputs().back()}, graph.output())) {
    columns[step.node->y] += step.last - step.first;
  }
  for (const Node& node : graph.nodes()) {
    if (node.op == Op::kLinear) CHECK(columns[node.y] == graph.width(node.y));
  }
}

TEST_CASE("a graph refuses nodes whose shapes disagree") {
  Builder net(Random(1));
  const ValueId x = net.input("x", 3);
  const ValueId p = net.input("p", 5);
  CHECK_THROWS_AS(net.add(x, p), std::invalid_argument);
  CHECK_THROWS_AS(net.affine(x, p), std::invalid_argument);
  CHECK_THROWS_AS(net.spline(x, p, 1000, 3), std::invalid_argument);
  CHECK_THROWS_AS(net.normal(7), std::invalid_argument);
  CHECK_THROWS_AS(net.linear("too far", x, {{1, 4}}), std::invalid_argument);
  CHECK_THROWS_AS(net.linear("unsorted", x, {{2, 1}}), std::invalid_argument);
}

}  // namespace
}  // namespace nsbi
