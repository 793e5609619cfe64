// Each op on LibTorch, against the native executor.

#include <set>

#include "../tests/sequences.h"
#include "backend/cases.h"
#include "backend/conditioned.h"
#include "backend/evaluator.h"
#include "backend/ode.h"
#include "both.h"
#include "train/batch_loss.h"
#include "train/split.h"

namespace nsbi {
namespace {

constexpr int kRows = 37;

struct OpCase {
  int x_width;
  int p_width;
  std::function<void(Builder&, ValueId, ValueId)> add;

  Network network() const {
    Builder net(Random(1));
    const ValueId x = net.input("x", x_width);
    add(net, x, net.input("p", p_width));
    return net.finish();
  }
};

void sum_both(Builder& net, Bijection step) { net.add(net.normal(step.y), step.log_det); }

std::vector<OpCase> op_cases() {
  std::vector<OpCase> cases{
      {3, 3, [](auto& net, auto x, auto p) { net.add(x, p); }},
      {3, 3, [](auto& net, auto x, auto p) { net.subtract(x, p); }},
      {3, 3, [](auto& net, auto x, auto p) { net.multiply(x, p); }},
      {4, 4,
       [](auto& net, auto x, auto p) {
         net.multiply(net.permute(x, {2, 0, 3, 1}), p);
       }},
      {3, 6, [](auto& net, auto x, auto p) { sum_both(net, net.affine(x, p)); }},
      {4, 4, [](auto& net, auto x, auto p) { net.categorical(x, p); }},
      {1, 1, [](auto& net, auto x, auto p) { net.bernoulli(x, p); }},
      {kBinColumns, 3 * kBinnedParameters, [](auto& net, auto x, auto p) { net.binned(x, p, 3); }}};
  for (const int dim : {1, 2, 5}) {
    for (const int count : {1, 2, 7}) {
      cases.push_back({dim, dim * spline_parameters(count + 1), [=](auto& net, auto x, auto p) {
                         sum_both(net, net.spline(x, p, count + 1, 1.5));
                       }});
      cases.push_back({dim, count * mixture_parameters(dim),
                       [=](auto& net, auto x, auto p) { net.mixture(x, p, count); }});
    }
  }
  for (const Activation activation : {Activation::kIdentity, Activation::kRelu, Activation::kSilu,
                                      Activation::kSigmoid, Activation::kTanh}) {
    cases.push_back({7, 5, [=](auto& net, auto x, auto p) {
                       net.linear("layer", x, {{0, 1, 4, 4, 7}, activation, p});
                     }});
  }
  return cases;
}

// The output, and beside it the gradient of each input.
Matrix values_and_gradients(const Network& network, Backend backend) {
  const Graph& graph = network.graph;
  const auto runner =
      evaluator(network, {{}, {graph.output()}, true, graph.inputs()}, kRows, backend);
  Random random(2);
  for (const ValueId input : graph.inputs())
    load(*runner, {input}, normal_matrix(kRows, graph.width(input), random));
  runner->forward(kRows);
  Matrix results = unload(*runner, {graph.output()}, kRows);
  gradient_view(*runner, graph.output(), kRows) =
      normal_matrix(kRows, results.cols(), random).cast<float>();
  runner->backward();
  for (const ValueId input : graph.inputs()) {
    results.conservativeResize(kRows, results.cols() + graph.width(input));
    results.rightCols(graph.width(input)) = gradient_view(*runner, input, kRows).cast<double>();
  }
  return results;
}

Network summary_network(SummarySpec::Kind kind) {
  Builder net(Random(1));
  net.input("unused", 1);
  net.normal(summaries(net, {small_summary(kind)}, {2})[0]);
  return net.finish();
}

TEST_CASE("these tests reach every op") {
  std::set<Op> reached;
  const auto note = [&](const Network& network) {
    for (const Node& node : network.graph.nodes()) reached.insert(node.op);
  };
  for (const OpCase& op : op_cases()) note(op.network());
  for (const SummarySpec::Kind kind : kSummaries) note(summary_network(kind));
  CHECK(reached.size() == kOpCount);
}

TEST_CASE_FIXTURE(Both, "each op has the native values and gradients") {
  for (const OpCase& op : op_cases()) {
    const Network network = op.network();
    INFO("op ", static_cast<int>(network.graph.nodes()[2].op), ", widths ", op.x_width, " and ",
         op.p_width);
    CHECK(relative_gap(values_and_gradients(network, torch),
                       values_and_gradients(network, native)) < 1e-3);
  }
}

TEST_CASE_FIXTURE(Both, "so has each summary, for sequences of very different lengths") {
  Random random(3);
  std::vector<int> rows = random.permutation(kRows);
  rows[5] = rows[20];
  for (const SummarySpec::Kind kind : kSummaries) {
    CAPTURE(kind);
    Table table(kRows, 1);
    Table::Sequences& held = table.sequences.emplace_back();
    std::vector<const Sequence*> sequences;
    for (int k = 0; k < kRows; ++k) {
      const Sequence next = random_sequence(kind, k == 3 ? 300 : 1 + k % 11, random);
      held.push_back(k == 9 ? held.back() : std::make_shared<Sequence>(next));
      sequences.push_back(held.back().get());
    }
    const Network network = summary_network(kind);
    CHECK(relative_gap(summaries_of(network, {sequences}, torch).cast<double>(),
                       summaries_of(network, {sequences}, native).cast<double>()) < 1e-5);
    const auto gradient = [&](Runtime runtime) {
      BatchLoss objective(network.graph, table, 16, runtime);
      objective.loss_and_gradient(WeightVector(network.weights), rows.data(), kRows);
      return as_vector(objective.gradient().read());
    };
    CHECK(largest_gap(gradient(torch), gradient(native)) <
          1e-4 * gradient(native).cwiseAbs().maxCoeff());
  }
}

TEST_CASE_FIXTURE(Both,
                  "each model makes the same draws from the same noise, with the same density") {
  for (const Family family : {Family::kMaf, Family::kNsf, Family::kAffineCoupling,
                              Family::kSplineCoupling, Family::kMdn, Family::kField}) {
    for (const DensityShape& shape : {DensityShape{3, 1, {}}, {3, 5, {}}, {3, 2, {3, 2}}}) {
      INFO("family ", static_cast<int>(family), ", dimension ", shape.continuous);
      Network network = conditional_density({family, {9, 9}, 2, 3, 4, 2.0, {}}, shape, Random(4));
      Random random(5);
      perturb(network, 0.1, random);
      const Matrix contexts = normal_matrix(kRows, 3, random);
      const auto run = [&](Backend backend) {
        std::unique_ptr<Conditional> model;
        if (const auto field = field_of(network.graph)) {
          model = std::make_unique<Ode>(network, *field, kRows, backend);
        } else {
          model = std::make_unique<Conditioned>(network, kRows, backend);
        }
        model->condition(contexts, row_numbers(kRows));
        Random noise(6);
        const Matrix draws = model->draw(kRows, noise);
        return (Matrix(kRows, draws.cols() + 1) << draws, model->log_density(draws)).finished();
      };
      CHECK(relative_gap(run(torch), run(native)) < 1e-4);
    }
  }
}

TEST_CASE_FIXTURE(Both, "a pass that keeps coming back stays right while others come and go") {
  const Network network =
      conditional_density({Family::kMaf, {9, 9}, 2, 3, 4, 2.0, {}}, {3, 2, {}}, Random(4));
  const WeightVector weights(network.weights);
  Random random(7);
  Table table(kRows, 5);
  std::generate_n(table.row(0), table.rows() * table.width(), [&] { return random.normal(); });
  BatchLoss expected(network.graph, table, 16, native);
  BatchLoss lasting(network.graph, table, 16, torch);
  BatchLoss reloaded(network.graph, table, 16, torch);
  // On CUDA, a pass is recorded at its fourth use.
  for (int step = 1; step <= 15; ++step) {
    const std::vector<int> rows = random.permutation(kRows);
    const auto gradient = [&](BatchLoss& loss) {
      loss.loss_and_gradient(weights, rows.data(), kRows / 2);
      return as_vector(loss.gradient().read());
    };
    CHECK(relative_gap(gradient(lasting), gradient(expected)) < 1e-4);
    CHECK(relative_gap(gradient(reloaded), gradient(expected)) < 1e-4);
    if (step % 6 == 0) reloaded.reload();
  }
}

TEST_CASE("what LibTorch refuses is reported") {
  CHECK_THROWS_AS(nsbi_torch_library()->open("abacus", 1, Both::fail), std::runtime_error);
  CHECK_THROWS_AS(Both().device->vector(std::size_t{1} << 50), std::runtime_error);
}

}  // namespace

}  // namespace nsbi
