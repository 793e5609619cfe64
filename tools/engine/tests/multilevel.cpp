// The gradient of a multilevel posterior, and its sampler.

#include "helpers.h"
#include "multilevel/joint.h"
#include "multilevel/sampler.h"

namespace nsbi {
namespace {

constexpr Index kCells = 24;

// Each row is normal, with the first parameter as its mean and the second as its sd.
class NormalRows : public Factor {
 public:
  explicit NormalRows(Vector values) : values_(std::move(values)) {}
  Vector log_density(const Matrix& theta) override {
    const Vector deviations = values_.replicate(theta.rows() / kCells, 1) - theta.col(0);
    return -(deviations.array() / theta.col(1).array()).square() / 2 - theta.col(1).array().log();
  }

 private:
  Vector values_;
};

Shared standard_normals(std::vector<Margin> margins) {
  return {Domain(std::move(margins)), [](Rows /*rows*/, Runtime /*runtime*/) {
            return function_factor([](const Matrix& values) { return standard_normal(values); });
          }};
}

// The mean has a bounded slope, and three correlated effects of one grouping. The log of the sd
// varies by another, which crosses it.
Design crossed_design(Random& random) {
  const Margin positive{{0, kInfinity}, {}};
  const Margin correlation{{-1, 1}, {}};
  Design design;
  design.links = {{-kInfinity, kInfinity, -kInfinity, kInfinity, 2},
                  {0, kInfinity, -kInfinity, kInfinity, 0.5}};
  design.fixed = standard_normals({{}, positive, {}});
  design.starts = design.fixed_draws = normal_matrix(40, 3, random).cwiseAbs();
  design.terms = {
      {4, 3,
       standard_normals({positive, positive, positive, correlation, correlation, correlation}),
       Vector::Constant(6, 0.4)},
      {6, 1, standard_normals({positive}), Vector::Constant(1, 0.4)}};
  Matrix effects = Matrix::Zero(2 * kCells, 3 + 12 + 6);
  for (Index c = 0; c < kCells; ++c) {
    design.cells.push_back({c, c + 1});
    design.block_of.push_back(static_cast<int>(c / 4));
    effects(c, 0) = effects(kCells + c, 2) = effects(kCells + c, 15 + c / 4) = 1;
    effects(c, 1) = random.normal();
    for (Index j = 0; j < 3; ++j) effects(c, 3 + c % 4 + 4 * j) = random.normal();
  }
  design.effects = effects.sparseView();
  design.offsets = Vector::Zero(2 * kCells);
  return design;
}

Model normal_rows(const Vector& values) {
  return {{[values](Rows /*rows*/, Runtime /*runtime*/) {
            return std::make_unique<NormalRows>(values);
          }},
          kCells};
}

TEST_CASE("a multilevel posterior's gradient is right, through its whitening") {
  Random random(1);
  Team team(1);
  const Runtime runtime{{kBaselineKernels}, team};
  const Design design = crossed_design(random);
  Joint joint(design, normal_rows(normal_vector(kCells, random)).factors({}, runtime), runtime);
  joint.measure(joint.start(0));
  joint.rewhiten();

  Vector point = 0.5 * normal_vector(7 + 21, random);
  CHECK(largest_gap(joint.to_point(joint.to_position(point)), point) < 1e-10);
  Vector gradient;
  Vector unused;
  joint.log_density(point, gradient);
  for (Index j = 0; j < point.size(); ++j) {
    const Vector step = 1e-5 * Vector::Unit(point.size(), j);
    const double rise =
        joint.log_density(point + step, unused) - joint.log_density(point - step, unused);
    CHECK(rise / 2e-5 == doctest::Approx(gradient[j]).epsilon(1e-5));
  }
}

TEST_CASE("multilevel draws do not depend on the threads") {
  Random random(2);
  const Design design = crossed_design(random);
  const std::vector<Model> likelihoods(3, normal_rows(normal_vector(kCells, random)));
  const auto last_draws = [&](int threads) {
    Team team(threads);
    return sample_multilevel(design, likelihoods, {2, 5, 2}, random, {{kBaselineKernels}, team})
        .back()
        .theta;
  };
  const Matrix draws = last_draws(1);
  CHECK(draws.cols() == 3 + 7 + 18);
  CHECK(largest_gap(draws, last_draws(2)) == 0);
}

}  // namespace
}  // namespace nsbi
