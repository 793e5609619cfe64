#pragma once

#include <vector>

#include "core/matrix.h"

namespace nsbi {

// A mixture of Student t distributions fitted to a cloud of points. As a Metropolis proposal it
// carries a chain between modes in one step, and its heavy tails cover those of the target.
class Mixture {
 public:
  Mixture(const Matrix& points, Random& random);

  Vector draw(Random& random) const;
  Vector log_density(const Matrix& points) const;  // up to a constant
  double log_constant() const;                     // what that lacks

  // An ellipse through each point x: centre + (x - centre) cos a + axis sin a.
  struct Ellipses {
    Matrix centres;
    Matrix axes;
  };
  // The mixture is one of normal distributions, over components and scales. This draws the normal
  // that each point came from, and takes its mean as the centre and its noise as the axis.
  Ellipses draw_ellipses(const Matrix& points, Random& random) const;

  // The Cholesky factor of the mean covariance within components: the shape of a single mode.
  const Matrix& local_root() const { return local_root_; }

 private:
  struct Component {
    double weight;
    Vector mean;
    Matrix root;
    Matrix inverse_root;
  };

  void fit_components(const Matrix& points, const Matrix& memberships);
  // The log of each component's weight times its density, in a column each.
  Matrix log_terms(const Matrix& points) const;

  std::vector<Component> components_;
  Matrix local_root_;
};

}  // namespace nsbi
