#pragma once

// An estimator as plain R data: the saved format, which docs/format.md describes.

#include "estimator/estimator.h"
#include "r_runtime.h"

namespace nsbi {

Rcpp::List estimator_to_r(const Estimator& estimator);
Rcpp::NumericMatrix warps_to_r(const std::vector<Warp>& warps);

// These check every size, so a damaged fit gives an error and never a crash.
Estimator estimator_from_r(const Rcpp::List& list);
Domain domain_from_r(const Rcpp::List& margins);
std::vector<Warp> warps_from_r(const Rcpp::NumericMatrix& matrix);

}  // namespace nsbi
