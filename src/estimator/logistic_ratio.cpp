#include "estimator/logistic_ratio.h"

#include <algorithm>

#include "linear/logistic.h"
#include "networks/ratio.h"

namespace nsbi {
namespace {

// The matrix A for which z' A z is the fitted logit, where z is [target, context, 1].
Matrix fit_quadratic_form(const Matrix& targets, const Matrix& context, Random& random,
                          Team& team) {
  const Index n = targets.rows();
  const Index size = targets.cols() + context.cols() + 1;
  const std::vector<int> order = random.permutation(static_cast<int>(n));
  Matrix z(2 * n, size);
  z << targets, context, Vector::Ones(n), targets, take_rows(context, order.data(), n),
      Vector::Ones(n);
  Vector labels = Vector::Zero(2 * n);
  labels.head(n).setOnes();

  Matrix products(2 * n, size * (size + 1) / 2 - 1);
  for (Index i = 0, k = 0; i + 1 < size; ++i) {
    for (Index j = i; j < size; ++j) products.col(k++) = z.col(i).cwiseProduct(z.col(j));
  }
  const Logistic fit = logistic_regression(products, labels, team);

  Matrix form = Matrix::Zero(size, size);
  for (Index i = 0, k = 0; i + 1 < size; ++i) {
    for (Index j = i; j < size; ++j) form(i, j) = fit.slopes[k++];
  }
  form(size - 1, size - 1) = fit.intercept;
  return form;
}

}  // namespace

Estimator fit_logistic_ratio(const MatrixView& targets, const MatrixView& context, Random random,
                             Team& team) {
  const Encoder encoder = fit_plain_encoder(targets, context, Scaling::kLinear, team);
  const Index p = targets.cols();
  const Index d = context.cols();
  Matrix warped_targets = targets;
  Matrix warped_context = context;
  apply_warps(encoder.target_warps, warped_targets);
  apply_warps(encoder.context_warps, warped_context);
  const Matrix form = fit_quadratic_form(warped_targets, warped_context, random, team);

  // The quadratic network sums the products of two linear maps: here z, and A z.
  DensitySpec spec;
  spec.family = Family::kQuadraticRatio;
  Network network = ratio_network(spec, {encoder.input_width(), static_cast<int>(p), {}}, random);
  std::fill(network.weights.begin(), network.weights.end(), 0.0F);
  for (const Node& node : network.graph.nodes()) {
    if (node.op != Op::kLinear) continue;
    float* data = network.weights.data() + node.weight_offset;
    auto weights =
        Eigen::MatrixXf::Map(data, network.graph.width(node.x), network.graph.width(node.y));
    const Eigen::MatrixXf map = node.name.rfind("left", 0) == 0
                                    ? Eigen::MatrixXf::Identity(form.rows(), form.cols())
                                    : form.cast<float>().eval();
    if (node.name == "ratio") {
      weights.setOnes();
    } else if (node.x == network.graph.inputs().front()) {
      weights = map.middleRows(p, d);
      Eigen::RowVectorXf::Map(data + weights.size(), form.cols()) = map.row(p + d);
    } else {
      weights = map.topRows(p);
    }
  }
  return {encoder, {{std::move(network)}}};
}

}  // namespace nsbi
