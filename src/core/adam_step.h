#pragma once

namespace nsbi {

// One Adam update. `Values` is where an executor keeps a number for each weight.
template <class Values>
struct AdamStep {
  Values* weights = nullptr;
  Values* average = nullptr;  // optional exponential average of the weights
  Values* mean = nullptr;
  Values* mean_square = nullptr;
  const Values* gradient = nullptr;
  const Values* penalised = nullptr;  // 1 where l2 and decay apply, else 0
  float gradient_scale = 1;
  float l2 = 0;     // added to the gradient
  float decay = 0;  // taken from the weight directly
  float rate = 0;   // bias correction included
  float beta1 = 0;
  float beta2 = 0;
  float epsilon = 0;
  float average_rate = 0;
};

}  // namespace nsbi
