#include "estimator/scored.h"

#include "train/trainer.h"

namespace nsbi {

Scored::Scored(const Estimator& estimator, const Cases& cases, Runtime runtime)
    : cases_(estimator.encoder, cases, runtime.team),
      network_(estimator.members.at(0).network.graph, cases_.table(), kTrainingTileRows, runtime),
      rows_(row_numbers(cases.targets.rows())) {}

Vector Scored::log_density(const WeightVector& weights) {
  const auto count = static_cast<int>(rows_.size());
  const std::vector<float> outputs = network_.outputs(weights, rows_.data(), count);
  return Eigen::VectorXf::Map(outputs.data(), count).cast<double>() + cases_.log_jacobian();
}

void Scored::add_gradient(const WeightVector& weights, const Vector& seeds, double limit,
                          WeightVector& gradient) {
  // Seeds may be too large for float32, and a row without one may not be finite.
  const double scale = seeds.cwiseAbs().maxCoeff();
  if (!(scale > 0)) return;
  std::vector<int> rows;
  std::vector<float> scaled;
  for (const int row : rows_) {
    if (seeds[row] == 0) continue;
    rows.push_back(row);
    scaled.push_back(static_cast<float>(seeds[row] / scale));
  }
  network_.weighted_gradient(weights, rows.data(), scaled);
  const auto size = static_cast<Index>(gradient.size());
  const auto own = Eigen::VectorXf::Map(network_.gradient().read().data(), size);
  const double norm = own.norm();
  if (!std::isfinite(norm)) return;
  Eigen::VectorXf::Map(gradient.edit().data(), size) +=
      static_cast<float>(std::min({scale, limit / norm, 1e20})) * own;
}

}  // namespace nsbi
