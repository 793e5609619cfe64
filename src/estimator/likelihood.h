#pragma once

#include <memory>
#include <vector>

#include "estimator/ensemble.h"

namespace nsbi {

// What an estimator was trained on.
enum class Role : std::uint8_t {
  kConditional,  // log q(x | theta)
  kRatio,        // log q(x | theta) / q(x), which has no Jacobian
  kJoint,        // log q(theta, x), given one constant column
  kPosterior,    // log q(theta | x), where all of x is context
};

// Rows [first, last) of the data.
struct Rows {
  Index first;
  Index last;
  Index size() const { return last - first; }
  bool operator==(const Rows& other) const { return first == other.first && last == other.last; }
};

// An estimator's log terms for fixed rows of data, as a function of the parameters.
//
// The data are encoded once, at a reference value of the parameters. Any other value changes what
// the network sees in only three ways, which are the same for all rows: its context, a shift of the
// whitened targets, and a term of the log-Jacobian. Side by side, those are that value's features.
// Memory does not grow with the number of pairs of parameters and rows, except for gradients.
class Likelihood {
 public:
  // `reference` is any parameter vector within the estimator's domain. Where the context has
  // covariates after the parameters, they are the last columns of `data`, but for any summaries of
  // sequences. `estimator` must outlive this.
  Likelihood(const Estimator& estimator, Role role, const MatrixView& data, const Vector& reference,
             Runtime runtime);
  Likelihood(const Likelihood&) = delete;
  Likelihood& operator=(const Likelihood&) = delete;

  Index rows() const { return reals_.rows(); }
  Matrix features(const MatrixView& theta) const;

  // These take one row of features for each parameter vector.
  Vector sums(const Matrix& features, Rows rows);
  void add_terms(const Matrix& features, Eigen::Ref<Matrix> result);
  // Parameter vector k goes with the rows ranges[k]. Also gives each sum's gradient by its
  // features.
  Vector sums_and_gradients(const Matrix& features, const std::vector<Rows>& ranges,
                            Matrix& gradients);

 private:
  // Some parameter vectors with some rows, few enough to run at once.
  struct Tile {
    Rows thetas;
    Rows rows;
  };
  // Some pairs of a parameter vector and a row, few enough to run at once. Those that share a
  // context are adjacent.
  struct PairedTile {
    std::vector<int> thetas;  // by context, as are the next two
    std::vector<int> patterns;
    std::vector<int> counts;
    Matrix reals;  // by pair
  };
  using TileWork = std::function<void(const Tile&, Index part, int worker)>;

  // For each row of `theta`, with the covariates that end the same row of `x`.
  EncodedContext encode_context(const MatrixView& theta, const MatrixView& x) const;
  EncodedTargets encode_targets(const MatrixView& theta, const MatrixView& x,
                                const Matrix& location) const;
  // Tiles that share a `part` and parameter vectors run in order on one thread.
  void for_each_tile(Index thetas, Rows rows, const TileWork& work);
  Index parts_of(Rows rows) const;
  Matrix shifted_reals(const Matrix& features, const Tile& tile) const;
  // One row for each row of data, and one column for each parameter vector.
  Matrix evaluate(const Matrix& features, const Tile& tile, int worker);
  // Makes `paired_` for these ranges, unless it is for them already.
  void pair_up(const std::vector<Rows>& ranges);
  // A row for each of the tile's contexts: the gradients by all features but the last, and in its
  // place the sum itself.
  Matrix differentiate(const Matrix& features, const PairedTile& tile, int worker);
  bool has_parameters_as_targets() const {
    return role_ == Role::kJoint || role_ == Role::kPosterior;
  }
  Ensemble& networks(int worker);
  Matrix add_jacobians(const Vector& values, const Matrix& features, const Tile& tile) const;

  const Estimator& estimator_;
  Role role_;
  Runtime runtime_;
  Index tile_rows_;
  Index parameters_;
  Index covariates_;
  Matrix anchor_;  // the row of data at which features are measured
  EncodedTargets anchor_encoded_;
  Matrix reals_;
  Vector log_jacobians_;
  // Rows with the same covariates and discrete values share all of the network that comes before
  // the reals, so they share a row of this. It holds their context less the anchor's, and then
  // their discrete inputs and summaries. The context is linear in the warped parameters and
  // covariates, so that difference is the same at all parameters.
  Matrix patterns_;
  std::vector<int> pattern_of_;
  std::vector<Rows> ranges_;
  std::vector<PairedTile> paired_;
  Vector range_jacobians_;
  std::vector<std::unique_ptr<Ensemble>> networks_;  // by worker
};

}  // namespace nsbi
