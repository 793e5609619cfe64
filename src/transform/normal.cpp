#include "transform/normal.h"

#include <cmath>

#include "core/matrix.h"

namespace nsbi {

double normal_cdf(double z) { return 0.5 * std::erfc(-z * std::sqrt(0.5)); }

double normal_quantile(double probability) {
  // A rational first guess (Abramowitz and Stegun, 26.2.23) is within 5e-4, and each of Halley's
  // steps cubes the error.
  const double t = std::sqrt(-2 * std::log(probability));
  double z = (2.515517 + t * (0.802853 + t * 0.010328)) /
                 (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
             t;
  for (int step = 0; step < 2; ++step) {
    const double newton = (normal_cdf(z) - probability) * std::exp(0.5 * (z * z + kLogTwoPi));
    z -= newton / (1 + 0.5 * z * newton);
  }
  return z;
}

}  // namespace nsbi
