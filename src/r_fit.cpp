// The entry points that train an estimator. R has validated every argument.

#include <map>

#include "core/require.h"
#include "estimator/fit.h"
#include "estimator/logistic_ratio.h"
#include "networks/families.h"
#include "r_format.h"
#include "train/binary.h"
#include "train/noised.h"

using Rcpp::as;

namespace {

// A list's element, or NULL.
SEXP field(const Rcpp::List& list, const char* name) {
  return list.containsElementNamed(name) ? SEXP(list[name]) : R_NilValue;
}

// From the embeddings that summary_specs() lists in R.
std::vector<nsbi::SummarySpec> summaries_from_r(const Rcpp::List& embeddings) {
  using nsbi::SummarySpec;
  const std::map<std::string, SummarySpec::Kind> kinds{{"deepset", SummarySpec::kDeepSet},
                                                       {"cnn", SummarySpec::kCnn},
                                                       {"gru", SummarySpec::kGru},
                                                       {"attention", SummarySpec::kAttention},
                                                       {"image", SummarySpec::kImage}};
  std::vector<SummarySpec> specs;
  for (const Rcpp::List own : embeddings) {
    specs.push_back({kinds.at(own["type"]), as<std::vector<int>>(own["hidden"]), own["output_dim"],
                     own["kernel_size"], own["n_heads"], as<int>(own["time_column"]) - 1});
  }
  return specs;
}

nsbi::DensitySpec spec_from_r(const Rcpp::List& model) {
  auto name = as<std::string>(model["type"]);
  if (name == "coupling") name = as<std::string>(model["coupling"]) + "_coupling";
  return {nsbi::family_named(name),
          as<std::vector<int>>(model["hidden"]),
          model["n_transforms"],
          model["n_components"],
          model["n_bins"],
          model["tail_bound"],
          as<std::vector<int>>(model["embedding"]),
          summaries_from_r(field(model, "summaries"))};
}

nsbi::TrainSettings training_from_r(const Rcpp::List& training) {
  return {training["max_epochs"], training["batch_size"],     training["lr"],
          training["patience"],   training["clip_grad_norm"], training["is_online"]};
}

nsbi::Cases cases_from_r(const Rcpp::List& list) {
  return {nsbi::view_in_place(list["targets"]), nsbi::view_in_place(list["context"]),
          nsbi::views_of(field(list, "sequences"))};
}

class CasesFromR : public nsbi::CaseSource {
 public:
  explicit CasesFromR(SEXP function) : function_(function) {}
  nsbi::Cases next() override {
    latest_ = function_();
    return cases_from_r(latest_);
  }

 private:
  Rcpp::Function function_;
  Rcpp::List latest_;
};

// The objective that `model$loss` names, for training on the `real` cases.
std::shared_ptr<const nsbi::Objective> objective_from_r(const Rcpp::List& model,
                                                        const Rcpp::List& real,
                                                        const nsbi::FitSettings& settings) {
  using std::make_shared;
  const auto name = as<std::string>(model["loss"]);
  const int atoms = model["num_atoms"];
  if (name == "likelihood") return nsbi::kMaxLikelihood;
  if (name == "flow_matching") return make_shared<nsbi::Noised>(nsbi::flow_matching_clock);
  if (name == "score") return make_shared<nsbi::Noised>(nsbi::score_matching_clock);
  if (name == "atomic") return make_shared<nsbi::Atomic>(atoms);
  if (name == "binary") return make_shared<nsbi::Binary>();
  if (name == "balanced") return make_shared<nsbi::Binary>(nsbi::Binary::kUsualBalance);
  if (name == "apt" && settings.start) {
    return make_shared<nsbi::Proposal>(
        atoms, nsbi::proposal_columns(settings.start->encoder, cases_from_r(real),
                                      nsbi::view_in_place(real["prior"])));
  }
  throw std::invalid_argument("the loss is unknown");
}

nsbi::Split split_from_r(const Rcpp::LogicalVector& held_out) {
  nsbi::Split split;
  for (int row = 0; row < held_out.size(); ++row) {
    if (held_out[row] == NA_LOGICAL) continue;
    (held_out[row] != 0 ? split.validation : split.training).push_back(row);
  }
  return split;
}

// From the list that consistency_term() makes in R.
nsbi::ConsistencySettings consistency_from_r(const Rcpp::List& list) {
  const auto log_joint = [f = as<Rcpp::Function>(list["log_joint"])](
                             const nsbi::Matrix& theta,
                             const std::vector<int>& sets) -> nsbi::Vector {
    const Rcpp::NumericVector values = f(nsbi::matrix_to_r(theta), sets);
    nsbi::require(values.size() == theta.rows(), "the log-joint has the wrong length");
    return nsbi::Vector::Map(values.begin(), values.size());
  };
  nsbi::ConsistencySettings settings{nsbi::view_in_place(list["context"]),
                                     nsbi::views_of(field(list, "sequences")),
                                     nsbi::views_of(field(list, "trials")),
                                     log_joint,
                                     list["n_draws"],
                                     list["weight"],
                                     std::nullopt};
  if (const Rcpp::List companion = field(list, "companion"); companion.size() > 0) {
    settings.companion.emplace(nsbi::CompanionSettings{
        nsbi::estimator_from_r(companion["de"]), cases_from_r(companion["cases"]),
        split_from_r(companion["held_out"]), companion["takes_gradient"]});
  }
  return settings;
}

// From the list that training_job() makes in R.
nsbi::Job job_from_r(const Rcpp::List& list) {
  const Rcpp::List real = list["cases"];
  nsbi::FitSettings settings{{}, list["n_restarts"], list["standardize"], list["retries"]};
  if (SEXP start = field(list, "start"); !Rf_isNull(start))
    settings.start = nsbi::estimator_from_r(start);
  if (SEXP fresh = field(list, "fresh"); !Rf_isNull(fresh)) {
    settings.fresh = std::make_shared<CasesFromR>(fresh);
  }
  for (const Rcpp::List member : as<Rcpp::List>(list["members"])) {
    settings.members.push_back({spec_from_r(member["model"]), training_from_r(member["training"]),
                                objective_from_r(member["model"], real, settings)});
  }
  if (SEXP consistency = field(list, "consistency"); !Rf_isNull(consistency)) {
    settings.consistency.emplace(consistency_from_r(consistency));
  }
  return {nsbi::domain_from_r(list["domain"]), cases_from_r(real), split_from_r(list["held_out"]),
          cases_from_r(list["emulated"]), std::move(settings)};
}

Rcpp::List fit_to_r(const nsbi::Fit& fit) {
  Rcpp::List histories;
  std::vector<double> kept_losses;
  for (const nsbi::History& history : fit.histories) {
    Rcpp::List losses = Rcpp::List::create(Rcpp::_["train_loss"] = history.training_loss,
                                           Rcpp::_["val_loss"] = history.validation_loss);
    for (const auto& [name, values] : history.terms) losses[name] = values;
    histories.push_back(losses);
    kept_losses.push_back(history.kept_loss);
  }
  return Rcpp::List::create(
      Rcpp::_["estimator"] = nsbi::estimator_to_r(fit.estimator), Rcpp::_["histories"] = histories,
      Rcpp::_["kept_losses"] = kept_losses, Rcpp::_["used_device"] = fit.used_device,
      Rcpp::_["companion"] = fit.companion ? nsbi::estimator_to_r(*fit.companion) : Rcpp::List());
}

}  // namespace

// The weights of one network for these targets, `context` columns, and sequences of `elements`
// columns. Inf if a layer would be wider than any graph may be.
// [[Rcpp::export(rng = false)]]
double cpp_count_weights(const Rcpp::List& model, const Rcpp::List& domain, int context,
                         int elements) {
  const nsbi::DensitySpec spec = spec_from_r(model);
  nsbi::Estimator blank;
  nsbi::Encoder& encoder = blank.encoder;
  encoder.domain = nsbi::domain_from_r(domain);
  encoder.context_warps.resize(context);
  encoder.count_warps.resize(encoder.domain.count_columns().size());
  encoder.linear.intercept.resize(nsbi::is_ratio(spec.family) ? 0 : encoder.domain.real_dim());
  for (const nsbi::SummarySpec& summary : spec.summaries) {
    encoder.elements.push_back(nsbi::blank_format(summary));
    encoder.elements.back().warps.resize(elements);
  }
  try {
    return nsbi::count_weights(spec, blank.shape());
  } catch (const std::invalid_argument&) {
    return nsbi::kInfinity;
  }
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fit_neural(const Rcpp::List& jobs, const Rcpp::Function& on_epoch,
                          const Rcpp::List& options) {
  nsbi::Call call(options);
  std::vector<nsbi::Job> parsed;
  for (const Rcpp::List job : jobs) parsed.push_back(job_from_r(job));
  Rcpp::List fits;
  for (const nsbi::Fit& fit : nsbi::fit_neural(
           parsed, nsbi::borrow_random_from_r(), call.runtime(),
           [&](int epoch, double loss) { on_epoch(epoch, loss); }, call.rival())) {
    fits.push_back(fit_to_r(fit));
  }
  return fits;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fit_linear(const Rcpp::List& domain, const Rcpp::NumericMatrix& targets,
                          const Rcpp::NumericMatrix& context, const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::estimator_to_r(
      nsbi::fit_linear_gaussian(nsbi::domain_from_r(domain), nsbi::view_of(targets),
                                nsbi::view_of(context), call.runtime().team));
}

// [[Rcpp::export]]
Rcpp::List cpp_fit_logistic(const Rcpp::NumericMatrix& targets, const Rcpp::NumericMatrix& context,
                            const Rcpp::List& options) {
  nsbi::Call call(options);
  return nsbi::estimator_to_r(nsbi::fit_logistic_ratio(
      nsbi::view_of(targets), nsbi::view_of(context), nsbi::random_from_r(), call.runtime().team));
}
