#pragma once

namespace nsbi {

// Both keep their relative accuracy in the lower tail. Use symmetry for the upper one.
double normal_cdf(double z);
double normal_quantile(double probability);  // for 1e-300 <= probability <= 1/2

}  // namespace nsbi
