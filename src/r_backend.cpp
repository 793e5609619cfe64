// What the two executors run on.

#include "r_runtime.h"

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_torch(SEXP address) {
  const nsbi::TorchLibrary& library = nsbi::torch_library(address);
  return Rcpp::List::create(Rcpp::_["version"] = library.version,
                            Rcpp::_["cuda"] = library.count_devices("cuda"),
                            Rcpp::_["mps"] = library.count_devices("mps"));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_kernels(const Rcpp::List& options) {
  const nsbi::Kernels& kernels = nsbi::Call(options).runtime().kernels;
  return Rcpp::List::create(Rcpp::_["kernels"] = kernels.name,
                            Rcpp::_["vector_width"] = kernels.lanes);
}
