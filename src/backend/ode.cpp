#include "backend/ode.h"

#include "core/require.h"
#include "native/view.h"

namespace nsbi {
namespace {

constexpr int kSteps = 12;

std::vector<ValueId> with(std::vector<ValueId> values, ValueId more) {
  if (more != kNoValue) values.push_back(more);
  return values;
}

}  // namespace

Ode::Ode(const Network& network, FieldValues field, int capacity, Backend backend,
         int context_inputs)
    : network_(network),
      field_(field),
      contexts_(context_values(network.graph, context_inputs)),
      discretes_(network.graph.inputs().begin() + context_inputs, network.graph.inputs().end() - 3),
      frontier_(frontier(
          network.graph,
          context_values(network.graph, static_cast<int>(network.graph.inputs().size()) - 3))),
      before_(evaluator(network, {{}, with(frontier_, field.log_mass)}, capacity, backend)),
      step_(evaluator(network, {frontier_, {field.velocity}, true, {field.state}}, capacity,
                      backend)) {
  require(step_->gradient(field.state) != nullptr, "a field does not read its state");
}

void Ode::condition(const Matrix& contexts, const std::vector<int>& context_of) {
  load(*before_, contexts_,
       take_rows(contexts, context_of.data(), static_cast<Index>(context_of.size())));
}

void Ode::prepare(Index rows) {
  before_->forward(static_cast<int>(rows));
  for (const ValueId value : frontier_) view(*step_, value, rows) = view(*before_, value, rows);
}

Matrix Ode::rates(const Matrix& states, double clock) {
  const Index rows = states.rows();
  const Index dim = network_.graph.width(field_.state);
  view(*step_, field_.state, rows) = states.leftCols(dim).cast<float>();
  view(*step_, field_.clock, rows).rowwise() =
      Eigen::RowVectorXf::Map(clock_features(clock).data(), kClockFeatures);
  step_->forward(static_cast<int>(rows));

  Matrix rates = Matrix::Zero(rows, states.cols());
  rates.leftCols(dim) = view(*step_, field_.velocity, rows).cast<double>();
  for (Index j = 0; j < dim && states.cols() > dim; ++j) {
    FloatView seed = gradient_view(*step_, field_.velocity, round_up<Index>(rows, kRowMultiple));
    seed.setZero().col(j).setOnes();
    step_->backward();
    rates.col(dim) += gradient_view(*step_, field_.state, rows).col(j).cast<double>();
  }
  return rates * angle_rate(clock);
}

Matrix Ode::integrate(Matrix states, double from, double to) {
  const double step = (to - from) / kSteps;
  for (int k = 0; k < kSteps; ++k) {
    const double clock = from + k * step;
    const Matrix k1 = rates(states, clock);
    const Matrix k2 = rates(states + step / 2 * k1, clock + step / 2);
    const Matrix k3 = rates(states + step / 2 * k2, clock + step / 2);
    states += step / 6 * (k1 + 2 * (k2 + k3) + rates(states + step * k3, clock + step));
  }
  return states;
}

Vector Ode::log_density(const Matrix& targets) {
  const Index rows = targets.rows();
  const Index dim = network_.graph.width(field_.state);
  load(*before_, discretes_, targets);
  prepare(rows);
  Matrix states(rows, dim + 1);
  states << targets.rightCols(dim), Vector::Zero(rows);
  states = integrate(states, 0, 1);
  Vector density = standard_normal(states.leftCols(dim)) + states.col(dim);
  if (field_.log_mass != kNoValue) density += view(*before_, field_.log_mass, rows).cast<double>();
  return density;
}

Matrix Ode::draw(int rows, Random& random) {
  if (field_.log_mass != kNoValue) {
    before_->invert(inversion_schedule(network_.graph, contexts_, discretes_, field_.log_mass),
                    rows, random);
  }
  prepare(rows);
  const Matrix choices = unload(*before_, discretes_, rows);
  const Index dim = network_.graph.width(field_.state);
  Matrix draws(rows, choices.cols() + dim);
  draws.leftCols(choices.cols()) = choices;
  draws.rightCols(dim) = integrate(normal_matrix(rows, dim, random), 1, 0);
  return draws;
}

}  // namespace nsbi
