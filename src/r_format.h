#pragma once

// An estimator as plain R data: the saved format, which docs/format.md describes.

#include <memory>

#include "estimator/estimator.h"
#include "r_runtime.h"

namespace nsbi {

Rcpp::List estimator_to_r(const Estimator& estimator);
Rcpp::NumericMatrix warps_to_r(const std::vector<Warp>& warps);

// These check every size, so a damaged fit gives an error and never a crash.
Estimator estimator_from_r(const Rcpp::List& list);
// The same, but kept until R's next garbage collection, because a small query takes less time than
// the reading.
std::shared_ptr<const Estimator> recall_estimator(const Rcpp::List& list);
Domain domain_from_r(const Rcpp::List& margins);
std::vector<Warp> warps_from_r(const Rcpp::NumericMatrix& matrix);

}  // namespace nsbi
