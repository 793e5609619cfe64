// The first 50 training steps of each model and loss on LibTorch, against the native executor.

#include "../tests/sequences.h"
#include "both.h"
#include "networks/families.h"
#include "train/batch_loss.h"
#include "train/binary.h"
#include "train/noised.h"
#include "train/optimiser.h"
#include "train/perceptron.h"
#include "train/proposal.h"
#include "train/row_cycle.h"

namespace nsbi {
namespace {

constexpr int kRows = 600;
constexpr int kSteps = 50;

// Valid values for each input, which depend on one another so that there is something to learn.
Table table_for(const DensitySpec& spec, const DensityShape& shape, bool is_even) {
  Random random(1);
  std::vector<std::vector<float>> rows(kRows);
  std::vector<Table::Sequences> sequences(spec.summaries.size());
  for (std::vector<float>& row : rows) {
    const double cause = random.normal();
    const auto effect = [&] { return static_cast<float>(0.7 * (cause + random.normal())); };
    for (int j = 0; j < shape.context; ++j) row.push_back(effect());
    for (const int levels : shape.levels) {
      const int level = effect() > 0 ? levels - 1 : static_cast<int>(levels * random.uniform());
      for (int k = 0; k < levels; ++k) row.push_back(k == level ? 1 : 0);
    }
    for (int k = 0; k < shape.counts; ++k) {
      const float count = std::round(2 * effect()) / 2;
      row.insert(row.end(), {count, count + 0.25F, 0.5F});
    }
    for (int j = 0; j < shape.continuous; ++j) row.push_back(std::abs(effect()) - 1);
    for (std::size_t k = 0; k < sequences.size(); ++k) {
      const auto length = is_even ? 12 : static_cast<Index>(1 + 20 * random.uniform());
      Sequence next = random_sequence(spec.summaries[k].kind, length, random);
      next.array() += static_cast<float>(cause);
      sequences[k].push_back(std::make_shared<Sequence>(next));
    }
  }
  Table table(kRows, rows[0].size());
  for (int i = 0; i < kRows; ++i) std::copy(rows[i].begin(), rows[i].end(), table.row(i));
  table.sequences = sequences;
  return table;
}

Proposal proposal_for(int atoms, int reals) {
  Random random(7);
  const Eigen::MatrixXf values = normal_matrix(kRows, reals + 2, random).cast<float>() / 4;
  return {atoms,
          {values.leftCols(reals), values.col(reals),
           (values.col(reals + 1).array() > 0).cast<float>()}};
}

struct Course {
  Vector losses = Vector(kSteps + 1);  // the last is of the averaged weights
  Vector first_gradient;
  Vector largest_gradient;
  Vector weights;
};

Course follow(const Network& network, const Table& table, const Objective& loss, Runtime runtime) {
  const TrainSettings settings{1, 150, 6e-3, 1, 2.0};
  BatchLoss objective(network.graph, table, kTrainingTileRows, runtime, loss, Random(2));
  Optimiser optimiser(network, settings, kRows, kSteps, runtime);
  const std::vector<int> rows = row_numbers(kRows);
  RowCycle cycle(rows, Random(3));
  Course course;
  for (int step = 0; step < kSteps; ++step) {
    const int size = settings.batch_size - step % 2;
    course.losses[step] = objective.loss_and_gradient(optimiser.weights(), cycle.next(size), size);
    const Vector gradient = as_vector(objective.gradient().read());
    if (step == 0) course.largest_gradient = course.first_gradient = gradient;
    course.largest_gradient = course.largest_gradient.cwiseMax(gradient.cwiseAbs());
    optimiser.step(objective.gradient(), 1);
  }
  course.losses[kSteps] = objective.loss(optimiser.average(), rows.data(), kRows);
  course.weights = as_vector(optimiser.average().read());
  return course;
}

void compare(const Both& both, const DensitySpec& spec, const DensityShape& shape,
             const Objective& loss, bool is_even = false) {
  INFO("family ", static_cast<int>(spec.family), ", atoms ", loss.atoms(), ", summaries ",
       spec.summaries.size());
  const Network network = new_network(spec, shape, Random(4));
  const Table table = table_for(spec, shape, is_even);
  const Course native = follow(network, table, loss, both.native);
  const Course torch = follow(network, table, loss, both.torch);
  const Vector start = as_vector(network.weights);
  CHECK(relative_gap(torch.losses, native.losses) < 1e-4);
  CHECK(largest_gap(torch.first_gradient, native.first_gradient) < 1e-5);
  // The atomic loss does not depend on some weights, and Adam moves those by rounding errors alone.
  const auto matters = native.largest_gradient.array() > 1e-6;
  CHECK(matters.select(torch.weights - native.weights, 0).norm() <
        0.01 * (native.weights - start).norm());
  for (const Node& node : network.graph.nodes()) {
    if (node.op != Op::kLinear) continue;
    for (Index unit = 0; unit < node.y_width; ++unit) {
      const auto first = static_cast<Index>(node.weight_offset) + unit * node.x_width;
      const Index reach = node.index[unit];
      REQUIRE(torch.weights.segment(first + reach, node.x_width - reach).isZero(0));
    }
  }
}

DensitySpec small(Family family) { return {family, {12, 12}, 2, 3, 4, 3.0, {}}; }

TEST_CASE_FIXTURE(Both, "each density trains alike, with choices, counts and an embedding") {
  for (const Family family : {Family::kMaf, Family::kNsf, Family::kAffineCoupling,
                              Family::kSplineCoupling, Family::kMdn}) {
    compare(*this, small(family), {4, 3, {}}, MaxLikelihood());
    DensitySpec embedded = small(family);
    embedded.embedding = {6, 3};
    compare(*this, embedded, {4, 1, {3}, 1}, MaxLikelihood());
  }
}

TEST_CASE_FIXTURE(Both, "so does each other loss") {
  compare(*this, small(Family::kField), {4, 3, {}}, Noised(flow_matching_clock));
  compare(*this, small(Family::kField), {4, 3, {2}}, Noised(score_matching_clock));
  compare(*this, small(Family::kNsf), {4, 2, {}}, proposal_for(5, 2));
  for (const Family family :
       {Family::kResidualRatio, Family::kPlainRatio, Family::kQuadraticRatio}) {
    compare(*this, small(family), {2, 4, {}}, Atomic(10));
    compare(*this, small(family), {2, 4, {}}, Binary());
    compare(*this, small(family), {2, 4, {}}, Binary(Binary::kUsualBalance));
  }
}

TEST_CASE_FIXTURE(Both, "so does each summary, on sequences of one length and of many") {
  for (const SummarySpec::Kind kind : kSummaries) {
    CAPTURE(kind);
    DensitySpec spec = small(Family::kMaf);
    spec.summaries = {small_summary(kind, 5)};
    compare(*this, spec, {2, 2, {}, 0, {2}}, MaxLikelihood(), true);
    compare(*this, spec, {2, 2, {}, 0, {2}}, MaxLikelihood());
    compare(*this, spec, {2, 2, {}, 0, {2}}, proposal_for(3, 2));
  }
}

TEST_CASE_FIXTURE(Both, "so do all of them in one network") {
  DensitySpec spec = small(Family::kMaf);
  for (const SummarySpec::Kind kind : kSummaries) spec.summaries.push_back(small_summary(kind, 5));
  compare(*this, spec, {2, 2, {}, 0, std::vector(kSummaries.size(), 2)}, MaxLikelihood());
}

TEST_CASE_FIXTURE(Both, "so does the classifier of C2ST") {
  Random random(5);
  Matrix cases = normal_matrix(1000, 3, random);
  cases.col(2) = (cases.rowwise().sum().array() > 0).cast<double>();
  const auto logits = [&](Runtime runtime) {
    return classify(train_perceptron(cases, {8, 8}, kSteps / 5, Random(6), runtime),
                    cases.leftCols(2), runtime);
  };
  CHECK(relative_gap(logits(torch), logits(native)) < 1e-3);
}

}  // namespace

}  // namespace nsbi
