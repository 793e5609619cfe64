// Summaries of sequences, and the grouping of contrasts.

#include "networks/summaries.h"

#include <set>

#include "native/summariser.h"
#include "sequences.h"
#include "train/contrast.h"
#include "train/split.h"
#include "transform/describe.h"

namespace nsbi {
namespace {

Network summary_network(SummarySpec::Kind kind) {
  Builder net(Random(1));
  summaries(net, {small_summary(kind)}, {2});
  return net.finish();
}

// Some are longer than a tile, and there are more than a tile has rows.
std::vector<Sequence> some_sequences(SummarySpec::Kind kind) {
  Random random(2);
  std::vector<Sequence> sequences;
  for (int k = 0; k < 135; ++k) {
    const Index longest = kind == SummarySpec::kAttention ? 70 : 600;
    sequences.push_back(random_sequence(kind, k == 3 ? longest : 1 + k % 9, random));
  }
  return sequences;
}

std::vector<const Sequence*> pointers(const std::vector<Sequence>& sequences) {
  std::vector<const Sequence*> all;
  for (const Sequence& sequence : sequences) all.push_back(&sequence);
  return all;
}

TEST_CASE("a sequence's summary does not depend on the others in its batch") {
  at_each_width([&](const Kernels& kernels) {
    for (const SummarySpec::Kind kind : kSummaries) {
      CAPTURE(kind);
      const std::vector<Sequence> sequences = some_sequences(kind);
      const Network network = summary_network(kind);
      const auto runner = summariser(network.graph, network.graph.nodes().back(), kernels, false);
      const Matrix together =
          runner->forward(network.weights.data(), pointers(sequences)).cast<double>();
      for (Index k = 0; k < together.rows(); ++k) {
        const Matrix alone =
            runner->forward(network.weights.data(), {&sequences[k]}).cast<double>();
        CHECK(largest_gap(alone, together.row(k)) < 1e-5);
      }
    }
  });
}

TEST_CASE("gradient of each summary") {
  at_each_width([&](const Kernels& kernels) {
    for (const SummarySpec::Kind kind : kSummaries) {
      CAPTURE(kind);
      const std::vector<Sequence> sequences = some_sequences(kind);
      Network network = summary_network(kind);
      const auto runner = summariser(network.graph, network.graph.nodes().back(), kernels, true);
      Random random(3);
      const Matrix seeds = normal_matrix(135, network.graph.width(network.graph.output()), random);
      const auto objective = [&] {
        return runner->forward(network.weights.data(), pointers(sequences))
            .cast<double>()
            .cwiseProduct(seeds)
            .sum();
      };
      Floats gradient(network.weights.size());
      objective();
      runner->backward(network.weights.data(), seeds.cast<float>(), gradient.data());
      for (std::size_t k = 0; k < gradient.size(); ++k) {
        const auto weight_at = [&](float value) {
          network.weights[k] = value;
          return objective();
        };
        CHECK(slope_error(weight_at, network.weights[k], gradient[k]) <
              4e-3 * (1 + std::abs(gradient[k])));
      }
    }
  });
}

TEST_CASE("attention hears the other elements by their distance") {
  Builder net(Random(1));
  const ValueId x = net.elements("elements", 2);
  const ValueId places = net.linear("places", x, {net.dense(x, kHeadPlaces)});
  net.pool(net.attend(places, net.linear("values", x, {net.dense(x, kHeadValues)})), 0);
  Network network = net.finish();
  // Every place is the sum of the two columns plus one, and so is every value.
  std::fill(network.weights.begin(), network.weights.end(), 1.0F);
  Random random(2);
  const Sequence set = random_sequence(SummarySpec::kAttention, 21, random);
  const Eigen::ArrayXd value = set.cast<double>().rowwise().sum().array() + 1;
  Matrix expected = Matrix::Zero(1, kHeadOutputs);
  for (Index i = 0; i < set.rows(); ++i) {
    Eigen::ArrayXd weight = (1 + kHeadPlaces * (value - value(i)).square()).pow(-2);
    weight(i) = 0;
    expected.leftCols(kHeadValues).array() += (weight * value).sum() / weight.sum() / 21;
    expected(kHeadValues) += kLogAttentionScale * std::log(weight.sum()) / 21;
  }
  at_each_width([&](const Kernels& kernels) {
    const auto runner = summariser(network.graph, network.graph.nodes().back(), kernels, false);
    CHECK(largest_gap(runner->forward(network.weights.data(), {&set}).cast<double>(), expected) <
          1e-4);
  });
}

TEST_CASE("an autoregression's partial autocorrelations end at its order") {
  Random random(4);
  Matrix series = normal_matrix(20000, 1, random);
  for (Index t = 2; t < series.rows(); ++t) series(t) += 0.5 * series(t - 1) - 0.3 * series(t - 2);
  const Matrix figures = describe({{series.data(), series.rows(), 1}}, 4);
  CHECK(largest_gap(figures.rightCols(4), Eigen::RowVector4d(0.5 / 1.3, -0.3, 0, 0)) < 0.025);
}

TEST_CASE("groups of contrasts use each row once, and most are neighbours") {
  constexpr int kRows = 5003;
  Table table(kRows, 1);
  for (int i = 0; i < kRows; ++i) *table.row(i) = static_cast<float>(i);
  Random random(5);
  const std::vector<int> order = group_neighbours(row_numbers(kRows), table, 1, 10, random);
  CHECK(std::set<int>(order.begin(), order.end()).size() == 5000);
  int narrow = 0;
  for (auto group = order.begin(); group != order.end(); group += 10) {
    const auto [low, high] = std::minmax_element(group, group + 10);
    narrow += *high - *low < kRows / 10 ? 1 : 0;
  }
  CHECK(narrow == 375);
}

}  // namespace
}  // namespace nsbi
