#include "backend/stepwise.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/require.h"
#include "native/view.h"

namespace nsbi {
namespace {

// An index, with the chances that a softmax of `logits` gives.
Index pick(const Vector& logits, Random& random) {
  const Vector weights = (logits.array() - logits.maxCoeff()).exp();
  double left = random.uniform() * weights.sum();
  Index k = 0;
  for (; k + 1 < weights.size() && left >= weights[k]; ++k) left -= weights[k];
  return k;
}

// From the mixture of logistic distributions that kernels/binned.h integrates.
double draw_logistic_mixture(const Vector& parameters, const Node& node, Random& random) {
  const auto components = Matrix::Map(parameters.data(), kBinnedParameters, node.count);
  const Index k = pick(components.row(0), random);
  const double log_precision =
      components(2, k) * node.bound / (node.bound + std::abs(components(2, k)));
  const double share = std::max(random.uniform(), 0x1p-54);
  return components(1, k) + std::log(share / (1 - share)) * std::exp(-log_precision);
}

}  // namespace

Stepwise::Stepwise(const Network& network, int discretes, std::unique_ptr<Conditional> reals,
                   int capacity, Backend backend)
    : graph_(network.graph), reals_(std::move(reals)) {
  const auto& nodes = graph_.nodes();
  for (int k = 1; k <= discretes; ++k) {
    const auto mass = std::find_if(nodes.begin(), nodes.end(), [&](const Node& node) {
      return node.x == graph_.inputs().at(k) &&
             (node.op == Op::kCategorical || node.op == Op::kBinned);
    });
    require(mass != nodes.end(), "a discrete target has no distribution");
    Step step{&*mass, context_values(graph_, k),
              evaluator(network, {{}, {mass->p}}, capacity, backend)};
    for (const ValueId value : step.given) {
      require(step.evaluator->value(value) != nullptr, "a discrete target ignores its context");
    }
    steps_.push_back(std::move(step));
  }
}

Matrix Stepwise::draw(const Matrix& contexts, const std::vector<int>& rows, const BinOf& bin_of,
                      Random& random) {
  const auto count = static_cast<int>(contexts.rows());
  const Index width = graph_.width(graph_.inputs().front());
  Matrix drawn(count, 0);
  const auto given = [&] {
    Matrix values(count, contexts.cols() + drawn.cols());
    values.leftCols(width) = contexts.leftCols(width);
    values.middleCols(width, drawn.cols()) = drawn;
    values.rightCols(contexts.cols() - width) = contexts.rightCols(contexts.cols() - width);
    return values;
  };
  const auto append = [&](const Matrix& columns) {
    drawn.conservativeResize(count, drawn.cols() + columns.cols());
    drawn.rightCols(columns.cols()) = columns;
  };

  Index bins = 0;
  for (const Step& step : steps_) {
    const Node& mass = *step.mass;
    load(*step.evaluator, step.given, given());
    step.evaluator->forward(count);
    const Matrix parameters = unload(*step.evaluator, {mass.p}, count);
    Matrix inputs = Matrix::Zero(count, mass.x_width);
    for (int i = 0; i < count; ++i) {
      if (mass.op == Op::kBinned) {
        inputs.row(i) =
            bin_of(rows[i], bins, draw_logistic_mixture(parameters.row(i), mass, random));
      } else {
        inputs(i, pick(parameters.row(i), random)) = 1;
      }
    }
    if (mass.op == Op::kBinned) ++bins;
    append(inputs);
  }
  if (reals_) {
    std::vector<int> own_row(count);
    std::iota(own_row.begin(), own_row.end(), 0);
    reals_->condition(given(), own_row);
    append(reals_->draw(count, random));
  }
  return drawn;
}

}  // namespace nsbi
