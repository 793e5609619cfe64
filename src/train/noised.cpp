#include "train/noised.h"

#include <cmath>
#include <stdexcept>

#include "networks/field.h"

namespace nsbi {

double flow_matching_clock(Random& random) { return std::pow(random.uniform(), 0.75); }

double score_matching_clock(Random& random) {
  while (true) {
    const double time = random.uniform();
    const double signal = std::exp(-(0.1 + 9.95 * time) * time);
    if (random.uniform() < signal) return std::sqrt(std::acos(std::sqrt(signal)) / kRightAngle);
  }
}

void Noised::load(const Graph& graph, const Slice& slice, const Random& noise,
                  TrainingTile& tile) const {
  const std::optional<FieldValues> field = field_of(graph);
  if (!field) throw std::invalid_argument("a noised objective needs a velocity field");
  Objective::load(graph, slice, noise, tile);
  FloatView state = tile.edit(field->state);
  FloatView clocks = tile.edit(field->clock);
  FloatView aim = tile.edit(field->aim);
  for (int i = 0; i < state.rows(); ++i) {
    Random random = noise.fork(slice.first + i);
    const double clock = draw_clock_(random);
    clocks.row(i) = Eigen::RowVectorXf::Map(clock_features(clock).data(), kClockFeatures);
    const auto angle = static_cast<float>(angle_at(clock));
    const float cosine = std::cos(angle);
    const float sine = std::sin(angle);
    for (Eigen::Index j = 0; j < state.cols(); ++j) {
      const auto normal = static_cast<float>(random.normal());
      aim(i, j) = sine * state(i, j) - cosine * normal;
      state(i, j) = cosine * state(i, j) + sine * normal;
    }
  }
}

}  // namespace nsbi
