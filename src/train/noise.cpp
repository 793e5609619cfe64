#include "train/noise.h"

#include <cmath>

namespace nsbi {
namespace {

// Straight paths (Lipman et al., 2023), whose loss is uniform in the angle at uniform times. Times
// near the data come more often, as in Wildberger et al. (2023).
double flow_matching_clock(Random& random) { return std::pow(random.uniform(), 0.75); }

// Song et al.'s (2021) variance-preserving diffusion, whose rate rises from 0.1 to 20. An error in
// the velocity costs cos(angle)^2 in the predicted noise, so times are kept with that chance.
double score_matching_clock(Random& random) {
  while (true) {
    const double time = random.uniform();
    const double signal = std::exp(-(0.1 + 9.95 * time) * time);
    if (random.uniform() < signal) return std::sqrt(std::acos(std::sqrt(signal)) / kRightAngle);
  }
}

}  // namespace

void add_noise(TrainingTile& tile, const FieldValues& field, int first, Loss::Kind kind,
               const Random& streams) {
  FloatView state = tile.edit(field.state);
  FloatView clocks = tile.edit(field.clock);
  FloatView aim = tile.edit(field.aim);
  for (int i = 0; i < state.rows(); ++i) {
    Random random = streams.fork(first + i);
    const double clock =
        kind == Loss::kFlowMatching ? flow_matching_clock(random) : score_matching_clock(random);
    clocks.row(i) = Eigen::RowVectorXf::Map(clock_features(clock).data(), kClockFeatures);
    const auto angle = static_cast<float>(angle_at(clock));
    const float cosine = std::cos(angle);
    const float sine = std::sin(angle);
    for (Eigen::Index j = 0; j < state.cols(); ++j) {
      const auto noise = static_cast<float>(random.normal());
      aim(i, j) = sine * state(i, j) - cosine * noise;
      state(i, j) = cosine * state(i, j) + sine * noise;
    }
  }
}

}  // namespace nsbi
