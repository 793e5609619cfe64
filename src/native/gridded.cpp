#include "native/gridded.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "core/require.h"

namespace nsbi {
namespace {

constexpr int kLanes = kRowMultiple;
constexpr Index kTilePixels = 12;
using Lanes = Eigen::Array<float, kLanes, 1>;

// Up to kLanes images, with the same pixel and channel of all side by side. So a patch is gathered
// by whole vectors. Smaller images are padded with zeros, which is also what lies beyond an edge.
class Grid {
 public:
  void reset(const Lanes& heights, const Lanes& widths, int channels) {
    heights_ = heights;
    widths_ = widths;
    height_ = static_cast<Index>(heights.maxCoeff());
    width_ = static_cast<Index>(widths.maxCoeff());
    channels_ = channels;
    is_full_ = (heights * widths == static_cast<float>(pixels())).all();
    values_.resize(pixels() * channels * kLanes);
  }
  void reset_like(const Grid& other) { reset(other.heights_, other.widths_, other.channels_); }
  void reset_to_half(const Grid& finer, int channels) {
    reset((finer.heights_ / 2).ceil(), (finer.widths_ / 2).ceil(), channels);
  }
  void clear() { std::fill(values_.begin(), values_.end(), 0.0F); }

  Index pixels() const { return height_ * width_; }
  Index height() const { return height_; }
  int channels() const { return channels_; }
  Lanes areas() const { return (heights_ * widths_).max(1); }
  bool has(Index i, Index j) const { return i >= 0 && i < height_ && j >= 0 && j < width_; }
  float* at(Index pixel) { return values_.data() + pixel * channels_ * kLanes; }
  auto block(Index pixel) {
    return Eigen::Array<float, kLanes, -1>::Map(at(pixel), kLanes, channels_);
  }

  // Sets a pixel to zero in the images that lack it.
  void mask(Index pixel) {
    if (is_full_) return;
    const Index column = pixel / height_;
    const auto is_inside =
        heights_ > static_cast<float>(pixel % height_) && widths_ > static_cast<float>(column);
    block(pixel).colwise() *= is_inside.cast<float>().eval();
  }

 private:
  Lanes heights_;
  Lanes widths_;
  Index height_ = 0;
  Index width_ = 0;
  int channels_ = 0;
  bool is_full_ = true;
  Floats values_;
};

// The nodes from some patches to the next, or to the summary. It runs a tile of pixels at a time,
// and runs it again for the backward pass, so that its values stay in cache.
class Level {
 public:
  Level(const Graph& graph, const Node& patches, ValueId output, const Kernels& kernels,
        bool has_backward, bool is_first)
      : patches_(patches),
        output_(output),
        kernels_(kernels),
        executor_(graph,
                  {{}, {output}, has_backward, std::vector<ValueId>(is_first ? 0 : 1, patches.y)},
                  kTilePixels * kLanes, kernels) {}

  void forward(const float* weights, Grid& finer, Grid& own) {
    own.reset_to_half(finer, executor_.graph().width(output_));
    for (Index first = 0; first < own.pixels(); first += kTilePixels) {
      const Index size = run_tile(weights, finer, own, first);
      for (Index k = 0; k < size; ++k) {
        kernels_.copy_blocks(executor_.value(output_) + k * kLanes, executor_.stride(),
                             own.at(first + k), kLanes, own.channels());
        own.mask(first + k);
      }
    }
  }

  // Adds to `by_finer`, if that is not null.
  void backward(const float* weights, Grid& finer, Grid& by_own, Grid* by_finer, float* dweights) {
    const std::ptrdiff_t stride = executor_.stride();
    for (Index first = 0; first < by_own.pixels(); first += kTilePixels) {
      const Index size = run_tile(weights, finer, by_own, first);
      for (Index k = 0; k < size; ++k) {
        by_own.mask(first + k);
        kernels_.copy_blocks(by_own.at(first + k), kLanes, executor_.gradient(output_) + k * kLanes,
                             stride, by_own.channels());
      }
      executor_.backward(dweights);
      const float* by_patches = executor_.gradient(patches_.y);
      if (by_finer == nullptr || by_patches == nullptr) continue;
      for_each_tap(*by_finer, by_own, first, size, [&](std::ptrdiff_t at, float* pixel) {
        if (pixel != nullptr) {
          kernels_.add_blocks(by_patches + at, stride, pixel, kLanes, finer.channels());
        }
      });
    }
  }

 private:
  // Gives `visit` each tap's place in the tile, and its pixel of `finer` or null beyond the edge.
  template <class Visit>
  void for_each_tap(Grid& finer, const Grid& own, Index first, Index size, const Visit& visit) {
    const int side = patches_.count;
    const std::ptrdiff_t step = finer.channels() * executor_.stride();
    for (Index k = 0; k < size; ++k) {
      const Index top = (first + k) % own.height() * 2 - patch_margin(side);
      const Index left = (first + k) / own.height() * 2 - patch_margin(side);
      std::ptrdiff_t at = k * kLanes;
      for (Index j = left; j < left + side; ++j) {
        for (Index i = top; i < top + side; ++i, at += step) {
          visit(at, finer.has(i, j) ? finer.at(i + j * finer.height()) : nullptr);
        }
      }
    }
  }

  Index run_tile(const float* weights, Grid& finer, const Grid& own, Index first) {
    const Index size = std::min(kTilePixels, own.pixels() - first);
    const Lanes zeros = Lanes::Zero();
    float* patches = executor_.value(patches_.y);
    for_each_tap(finer, own, first, size, [&](std::ptrdiff_t at, const float* pixel) {
      kernels_.copy_blocks(pixel != nullptr ? pixel : zeros.data(), pixel != nullptr ? kLanes : 0,
                           patches + at, executor_.stride(), finer.channels());
    });
    executor_.forward(weights, static_cast<int>(size * kLanes));
    return size;
  }

  const Node& patches_;
  ValueId output_;
  const Kernels& kernels_;
  Executor executor_;
};

// Images of like size go side by side.
class Gridded : public Summariser {
 public:
  Gridded(const Graph& graph, const Node& summary, const Kernels& kernels, bool has_backward)
      : keeps_grids_(has_backward), features_(summary.y_width) {
    const std::vector<const Node*> path = path_to(graph, summary);
    require(summary.op == Op::kPool && path[1]->x == path[0]->y,
            "an image's summary does not start with patches and end with their mean");
    for (std::size_t k = 1; k < path.size(); ++k) {
      const ValueId output = k + 1 < path.size() ? path[k + 1]->x : summary.x;
      levels_.emplace_back(graph, *path[k], output, kernels, has_backward, k == 1);
    }
  }

  Eigen::MatrixXf forward(const float* weights, std::vector<const Sequence*> images) override {
    const auto count = static_cast<Index>(images.size());
    order_.resize(count);
    std::iota(order_.begin(), order_.end(), 0);
    const auto size_of = [&](int k) { return std::pair(images[k]->height, images[k]->rows()); };
    std::stable_sort(order_.begin(), order_.end(),
                     [&](int a, int b) { return size_of(a) > size_of(b); });
    grids_.resize(keeps_grids_ ? divide_up<Index>(count, kLanes) : 1);

    Eigen::MatrixXf summaries(count, features_);
    for (Index first = 0; first < count; first += kLanes) {
      const Index size = std::min<Index>(kLanes, count - first);
      std::vector<Grid>& grids = grids_[keeps_grids_ ? first / kLanes : 0];
      grids.resize(levels_.size() + 1);
      lay_out(images, &order_[first], size, grids.front());
      for (std::size_t k = 0; k < levels_.size(); ++k)
        levels_[k].forward(weights, grids[k], grids[k + 1]);
      Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(kLanes, features_);
      Grid& last = grids.back();
      for (Index pixel = 0; pixel < last.pixels(); ++pixel)
        sums += last.block(pixel).cast<double>();
      const Eigen::ArrayXXf means = sums.cast<float>().colwise() / last.areas();
      for (Index lane = 0; lane < size; ++lane)
        summaries.row(order_[first + lane]) = means.row(lane);
    }
    return summaries;
  }

  void backward(const float* weights, const Eigen::MatrixXf& seeds, float* dweights) override {
    for (Index first = 0; first < seeds.rows(); first += kLanes) {
      std::vector<Grid>& grids = grids_[first / kLanes];
      Eigen::ArrayXXf each = Eigen::ArrayXXf::Zero(kLanes, features_);
      for (Index lane = 0; lane < std::min<Index>(kLanes, seeds.rows() - first); ++lane) {
        each.row(lane) = seeds.row(order_[first + lane]);
      }
      each.colwise() /= grids.back().areas();
      by_own_.reset_like(grids.back());
      for (Index pixel = 0; pixel < by_own_.pixels(); ++pixel) by_own_.block(pixel) = each;
      for (std::size_t k = levels_.size(); k-- > 1; std::swap(by_own_, by_finer_)) {
        by_finer_.reset_like(grids[k]);
        by_finer_.clear();
        levels_[k].backward(weights, grids[k], by_own_, &by_finer_, dweights);
      }
      levels_.front().backward(weights, grids.front(), by_own_, nullptr, dweights);
    }
  }

 private:
  static void lay_out(const std::vector<const Sequence*>& images, const int* chosen, Index size,
                      Grid& grid) {
    Lanes heights = Lanes::Zero();
    Lanes widths = Lanes::Zero();
    for (Index lane = 0; lane < size; ++lane) {
      const Sequence& image = *images[chosen[lane]];
      const Index width = image.rows() / image.height;
      heights[lane] = static_cast<float>(image.height);
      widths[lane] = static_cast<float>(width);
    }
    grid.reset(heights, widths, static_cast<int>(images[chosen[0]]->cols()));
    grid.clear();
    const Index step = Index{grid.channels()} * kLanes;
    for (Index lane = 0; lane < size; ++lane) {
      const Sequence& image = *images[chosen[lane]];
      const float* from = image.data();
      for (Index channel = 0; channel < image.cols(); ++channel) {
        for (Index j = 0; j < static_cast<Index>(widths[lane]); ++j) {
          float* to = grid.at(j * grid.height()) + channel * kLanes + lane;
          for (Index i = 0; i < image.height; ++i) to[i * step] = *from++;
        }
      }
    }
  }

  bool keeps_grids_;
  Index features_;
  std::deque<Level> levels_;
  std::vector<int> order_;
  std::vector<std::vector<Grid>> grids_;  // by group: the images, and then each level's values
  Grid by_own_;
  Grid by_finer_;
};

}  // namespace

std::unique_ptr<Summariser> gridded(const Graph& graph, const Node& summary, const Kernels& kernels,
                                    bool has_backward) {
  return std::make_unique<Gridded>(graph, summary, kernels, has_backward);
}

}  // namespace nsbi
