#pragma once

// The factors that R/engine-factors.R describes, as the engine's, and the draws from their
// products.

#include "r_runtime.h"
#include "sample/model.h"

namespace nsbi {

// Their data stay in R's memory, so the lists must outlive the results. A factor that calls R marks
// `model` as one for the calling thread.
FactorMaker factor_from_r(const Rcpp::List& factor, Model& model);
Model model_from_r(const Rcpp::List& factors, int rows);

Rcpp::List draws_to_r(const ChainDraws& draws);

}  // namespace nsbi
