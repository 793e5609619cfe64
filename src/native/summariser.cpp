#include "native/summariser.h"

#include <algorithm>
#include <numeric>

#include "core/require.h"
#include "native/gridded.h"
#include "native/view.h"

namespace nsbi {
namespace {

using Eigen::Index;

// Both kinds run forward again in the backward pass. That costs less than fetching every layer's
// values for every element from memory.

// Sequences follow one another down a tile, each piece led by the elements that its lags reach.
// With attention, each stays whole.
class Pooled : public Summariser {
 public:
  Pooled(const Graph& graph, const Node& summary, const Kernels& kernels, bool has_backward)
      : input_(path_to(graph, summary).front()->y),
        output_(summary.x),
        lead_(summary.count),
        attends_(attends(graph, summary)),
        usual_rows_(round_up<Index>(std::max<Index>(240, 8 * lead_), kRowMultiple)),
        capacity_(attends_ ? round_up(kMaxAttended, kRowMultiple) : usual_rows_),
        executor_(graph, {{}, {output_}, has_backward}, static_cast<int>(capacity_), kernels) {}

  Eigen::MatrixXf forward(const float* weights, std::vector<const Sequence*> sequences) override {
    sequences_ = std::move(sequences);
    const FloatView output = view(executor_, output_, capacity_);
    Eigen::MatrixXd sums =
        Eigen::MatrixXd::Zero(static_cast<Index>(sequences_.size()), output.cols());
    for_each_tile(weights, [&] {
      for (const auto& [sequence, row, size, share] : pieces_) {
        sums.row(sequence) += share * output.middleRows(row, size).colwise().sum().cast<double>();
      }
    });
    return sums.cast<float>();
  }

  void backward(const float* weights, const Eigen::MatrixXf& seeds, float* dweights) override {
    for_each_tile(weights, [&] {
      const Index used = pieces_.empty() ? 0 : pieces_.back().row + pieces_.back().size;
      FloatView seed = gradient_view(executor_, output_, round_up<Index>(used, kRowMultiple));
      seed.setZero();
      for (const auto& [sequence, row, size, share] : pieces_) {
        for (Index j = 0; j < seed.cols(); ++j) {
          seed.col(j).segment(row, size).setConstant(static_cast<float>(share) *
                                                     seeds(sequence, j));
        }
      }
      executor_.backward(dweights);
    });
  }

 private:
  struct Piece {
    Index sequence;
    Index row;  // in the tile
    Index size;
    double share;  // of an element in the mean
  };

  template <class Visit>
  void for_each_tile(const float* weights, const Visit& visit) {
    FloatView input = view(executor_, input_, capacity_);
    Index used = 0;
    const auto flush = [&] {
      input.middleRows(used, round_up<Index>(used, kRowMultiple) - used).setZero();
      executor_.forward(weights, static_cast<int>(used));
      visit();
      pieces_.clear();
      executor_.segments().clear();
      used = 0;
    };
    const auto add_whole = [&](Index k, const Sequence& sequence) {
      const Index size = sequence.rows();
      require(size <= kMaxAttended, "a sequence is too long for attention");
      if (used > 0 && used + size > std::min(usual_rows_, capacity_)) flush();
      const auto padded = round_up<Index>(size, kRowMultiple);
      input.middleRows(used, size) = sequence;
      input.middleRows(used + size, padded - size).setZero();
      executor_.segments().push_back({static_cast<int>(used), static_cast<int>(size)});
      pieces_.push_back({k, used, size, 1 / static_cast<double>(size)});
      used += padded;
    };
    for (Index k = 0; k < static_cast<Index>(sequences_.size()); ++k) {
      const Sequence& sequence = *sequences_[k];
      if (attends_) add_whole(k, sequence);
      for (Index first = 0; first < sequence.rows() && !attends_;) {
        if (used + 2 * lead_ >= capacity_) flush();
        const Index size = std::min(sequence.rows() - first, capacity_ - used - lead_);
        const Index before = std::min(first, lead_);
        input.middleRows(used, lead_ - before).setZero();
        input.middleRows(used + lead_ - before, before + size) =
            sequence.middleRows(first - before, before + size);
        pieces_.push_back({k, used + lead_, size, 1 / static_cast<double>(sequence.rows())});
        used += lead_ + size;
        first += size;
      }
    }
    flush();
  }

  ValueId input_;
  ValueId output_;
  Index lead_;
  bool attends_;
  Index usual_rows_;
  Index capacity_;
  Executor executor_;
  std::vector<const Sequence*> sequences_;
  std::vector<Piece> pieces_;
};

// A sequence is a row of the tile. The longest come first, so the rows in use dwindle.
class Recurrent : public Summariser {
 public:
  Recurrent(const Graph& graph, const Node& summary, const Kernels& kernels, bool has_backward)
      : input_(path_to(graph, summary).front()->y),
        state_(summary.p),
        next_(summary.x),
        width_(graph.width(state_)),
        keeps_states_(has_backward),
        executor_(graph, {{}, {next_}, has_backward, {state_}}, kCapacity, kernels) {}

  Eigen::MatrixXf forward(const float* weights, std::vector<const Sequence*> sequences) override {
    sequences_ = std::move(sequences);
    order_.resize(sequences_.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(),
                     [&](int a, int b) { return sequences_[a]->rows() > sequences_[b]->rows(); });
    states_.clear();
    Eigen::MatrixXf summaries(order_.size(), 2 * width_);
    for (Index first = 0; first < summaries.rows(); first += kCapacity) {
      const Index size = std::min(kCapacity, summaries.rows() - first);
      Eigen::MatrixXf last = Eigen::MatrixXf::Zero(size, width_);
      Eigen::MatrixXf sums = last;
      for (Index time = 0, rows = size; time < length(first); ++time) {
        while (length(first + rows - 1) <= time) --rows;
        if (keeps_states_) {
          states_.resize(states_.size() + rows * width_);
          stored(states_.size(), rows) = last.topRows(rows);
        }
        step(weights, first, time, last.topRows(rows));
        last.topRows(rows) = view(executor_, next_, rows);
        sums.topRows(rows) += last.topRows(rows);
      }
      for (Index i = 0; i < size; ++i) {
        summaries.row(order_[first + i]) << sums.row(i) / static_cast<float>(length(first + i)),
            last.row(i);
      }
    }
    return summaries;
  }

  void backward(const float* weights, const Eigen::MatrixXf& seeds, float* dweights) override {
    std::size_t end = states_.size();
    for (Index first = (seeds.rows() - 1) / kCapacity * kCapacity; first >= 0; first -= kCapacity) {
      const Index size = std::min(kCapacity, seeds.rows() - first);
      Eigen::MatrixXf each(size, width_);
      Eigen::MatrixXf carried(size, width_);
      for (Index i = 0; i < size; ++i) {
        each.row(i) =
            seeds.row(order_[first + i]).head(width_) / static_cast<float>(length(first + i));
        carried.row(i) = seeds.row(order_[first + i]).tail(width_);
      }
      for (Index time = length(first) - 1, rows = 0; time >= 0; --time, end -= rows * width_) {
        while (rows < size && length(first + rows) > time) ++rows;
        step(weights, first, time, stored(end, rows));
        FloatView seed = gradient_view(executor_, next_, round_up<Index>(rows, kRowMultiple));
        seed.topRows(rows) = carried.topRows(rows) + each.topRows(rows);
        seed.bottomRows(seed.rows() - rows).setZero();
        executor_.backward(dweights);
        carried.topRows(rows) = gradient_view(executor_, state_, rows);
      }
    }
  }

 private:
  static constexpr Index kCapacity = 128;

  Index length(Index position) const { return sequences_[order_[position]]->rows(); }

  // The states of `rows` sequences that end at `end` in the store.
  Eigen::Map<Eigen::MatrixXf> stored(std::size_t end, Index rows) {
    return {states_.data() + end - rows * width_, rows, width_};
  }

  void step(const float* weights, Index first, Index time,
            const Eigen::Ref<const Eigen::MatrixXf>& state) {
    FloatView input = view(executor_, input_, state.rows());
    for (Index i = 0; i < input.rows(); ++i)
      input.row(i) = sequences_[order_[first + i]]->row(time);
    view(executor_, state_, state.rows()) = state;
    executor_.forward(weights, static_cast<int>(state.rows()));
  }

  ValueId input_;
  ValueId state_;
  ValueId next_;
  Index width_;
  bool keeps_states_;
  Executor executor_;
  std::vector<const Sequence*> sequences_;
  std::vector<int> order_;
  std::vector<float> states_;  // before each step
};

}  // namespace

std::unique_ptr<Summariser> summariser(const Graph& graph, const Node& summary,
                                       const Kernels& kernels, bool has_backward) {
  if (path_to(graph, summary).size() > 1) return gridded(graph, summary, kernels, has_backward);
  if (summary.op == Op::kPool)
    return std::make_unique<Pooled>(graph, summary, kernels, has_backward);
  const auto reads_state = [&](const Node* node) { return node->x == summary.p; };
  const std::vector<const Node*> cell = nodes_between(graph, {}, {summary.x});
  require(std::any_of(cell.begin(), cell.end(), reads_state), "a scan does not read its state");
  return std::make_unique<Recurrent>(graph, summary, kernels, has_backward);
}

}  // namespace nsbi
