// The entry point for multilevel models.

#include "multilevel/sampler.h"
#include "r_factors.h"
#include "r_format.h"

using Rcpp::as;
using Rcpp::List;

namespace {

nsbi::Vector vector_from_r(const Rcpp::NumericVector& values) {
  return nsbi::Vector::Map(values.begin(), values.size());
}

nsbi::Shared shared_from_r(const List& list, nsbi::Model& model) {
  return {nsbi::domain_from_r(list["domain"]), nsbi::factor_from_r(list["prior"], model)};
}

// `entries` has the row, the column and the value of each, counted from one.
nsbi::Sparse sparse_from_r(const nsbi::MatrixView& entries, nsbi::Index rows, nsbi::Index columns) {
  nsbi::require(entries.cols() == 3, "a sparse matrix is malformed");
  std::vector<Eigen::Triplet<double>> triplets;
  for (nsbi::Index k = 0; k < entries.rows(); ++k) {
    const auto row = static_cast<int>(entries(k, 0)) - 1;
    const auto column = static_cast<int>(entries(k, 1)) - 1;
    nsbi::require(row >= 0 && row < rows && column >= 0 && column < columns,
                  "an entry lies outside its matrix");
    triplets.emplace_back(row, column, entries(k, 2));
  }
  nsbi::Sparse matrix(rows, columns);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  return matrix;
}

// `model` learns whether a prior calls R.
nsbi::Design design_from_r(const List& list, nsbi::Model& model) {
  nsbi::Design design;
  for (const int size : as<Rcpp::IntegerVector>(list["sizes"])) {
    design.cells.push_back({model.rows, model.rows + size});
    model.rows += size;
  }
  for (const int block : as<Rcpp::IntegerVector>(list["blocks"])) {
    nsbi::require(block > 0, "a cell has no block");
    design.block_of.push_back(block - 1);
  }
  for (const List link : as<List>(list["links"])) {
    design.links.push_back(
        {link["lower"], link["upper"], link["least"], link["most"], link["scale"]});
  }
  const List fixed = list["fixed"];
  design.fixed = shared_from_r(fixed, model);
  design.fixed_draws = nsbi::view_in_place(fixed["draws"]);
  design.starts = nsbi::view_in_place(fixed["starts"]);
  nsbi::Index columns = design.fixed.domain.dim();
  for (const List term : as<List>(list["terms"])) {
    design.terms.push_back({as<int>(term["levels"]), as<int>(term["width"]),
                            shared_from_r(term, model), vector_from_r(term["start"])});
    columns += design.terms.back().levels * design.terms.back().width;
  }
  design.offsets = vector_from_r(list["offsets"]);
  design.effects =
      sparse_from_r(nsbi::view_in_place(list["entries"]), design.offsets.size(), columns);
  return design;
}

}  // namespace

// `design` is from engine_design() in R, and each of `likelihoods` is a list of factors.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_multilevel(const Rcpp::List& design, const Rcpp::List& likelihoods,
                          const Rcpp::List& control, const Rcpp::Function& on_progress,
                          const Rcpp::List& options) {
  nsbi::Call call(options);
  nsbi::Model priors;
  const nsbi::Design parsed = design_from_r(design, priors);
  std::vector<nsbi::Model> models;
  for (const List factors : likelihoods) {
    models.push_back(nsbi::model_from_r(factors, static_cast<int>(priors.rows)));
    models.back().on_calling_thread |= priors.on_calling_thread;
  }
  List results;
  for (const nsbi::ChainDraws& draws : nsbi::sample_multilevel(
           parsed, models, {control["n_chains"], control["warmup"], control["n_draws"]},
           nsbi::borrow_random_from_r(), call.runtime(), [&](double done) { on_progress(done); })) {
    results.push_back(nsbi::draws_to_r(draws));
  }
  return results;
}
