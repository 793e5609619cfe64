#pragma once

#include "backend/conditional.h"
#include "backend/evaluator.h"
#include "networks/field.h"

namespace nsbi {

// The density that a velocity field defines. It is integrated in fixed Runge-Kutta steps, so the
// density is smooth in its arguments and no row depends on the others in its tile.
class Ode : public Conditional {
 public:
  Ode(const Network& network, FieldValues field, int capacity, Backend backend,
      int context_inputs = 1);

  void condition(const Matrix& contexts, const std::vector<int>& context_of) override;
  Vector log_density(const Matrix& targets) override;
  Matrix draw(int rows, Random& random) override;

 private:
  // Runs all that comes before the field, once its inputs are loaded.
  void prepare(Index rows);
  // A last column beyond the state's gathers the divergence.
  Matrix integrate(Matrix states, double from, double to);
  Matrix rates(const Matrix& states, double clock);

  const Network& network_;
  FieldValues field_;
  std::vector<ValueId> contexts_;
  std::vector<ValueId> discretes_;
  std::vector<ValueId> frontier_;
  std::unique_ptr<Evaluator> before_;
  std::unique_ptr<Evaluator> step_;
};

}  // namespace nsbi
