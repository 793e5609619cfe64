#include "torch/sequences.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <numeric>

namespace nsbi::torch {

Sequences::Sequences(const Place& place, const HostSummary& host)
    : summary_(*host.summary), input_(host.elements), nodes_(host.nodes) {
  std::vector<Tensor> parts{at::zeros({host.sequences.front().width, 1}, at::kFloat)};
  std::int64_t end = 1;
  const float* previous = nullptr;
  for (const HostValue& sequence : host.sequences) {
    if (std::exchange(previous, sequence.data) != sequence.data) {
      parts.push_back(borrow(sequence));
      end += sequence.rows;
    }
    spans_.push_back({end - sequence.rows, sequence.rows, host.heights[spans_.size()]});
  }
  elements_ = at::cat(parts, 1).to(place.device());
}

void Sequences::arrange(const int* rows, int count, std::vector<std::int64_t>& numbers,
                        std::vector<std::int64_t>& shape) const {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto span = [&](int i) { return spans_.at(rows[i]); };
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return std::pair(span(a).length, span(a).height) > std::pair(span(b).length, span(b).height);
  });

  const std::size_t first = numbers.size();
  numbers.resize(first + count);
  std::int64_t distinct = 0;
  std::int64_t previous = 0;
  for (const int i : order) {
    const auto [start, length, height] = span(i);
    if (std::exchange(previous, start) != start) {
      const bool joins = !shape.empty() && height == shape.back() &&
                         (height > 0 ? length : 2 * length) >= shape.end()[-2];
      if (!joins) shape.insert(shape.end(), {0, length, height});
      ++shape.end()[-3];
      ++distinct;
      numbers.insert(numbers.end(), {start, length});
    }
    numbers[first + i] = distinct - 1;
  }
}

double Sequences::work(const std::vector<std::int64_t>& shape) const {
  std::int64_t at_once = 0;
  for (std::size_t k = 0; k < shape.size(); k += 3) {
    at_once += shape[k] * (summary_.op == Op::kPool ? shape[k + 1] : 1);
  }
  return static_cast<double>(at_once) * multiply_adds(nodes_);
}

void Sequences::forward(const Tensor& numbers, const std::vector<std::int64_t>& shape, int count,
                        Workspace& workspace) {
  summary_of_ = numbers.narrow(0, 0, count);
  const Tensor spans = numbers.slice(0, count).view({-1, 2});
  groups_.assign(shape.size() / 3, {});
  std::vector<Tensor> summaries;
  std::int64_t first = 0;
  for (Group& group : groups_) {
    const std::int64_t size = shape[3 * summaries.size()];
    const std::int64_t longest = shape[3 * summaries.size() + 1];
    const Tensor starts = spans.narrow(0, first, size).narrow(1, 0, 1);
    const Tensor lengths = spans.narrow(0, first, size).narrow(1, 1, 1);
    const Tensor time =
        at::arange(summary_.op == Op::kPool ? -summary_.count : 0, longest, numbers.options());
    const Tensor is_present = (time >= 0) & (time < lengths);
    group.shares = is_present.to(at::kFloat) / lengths;
    group.is_last = time == lengths - 1;
    const std::int64_t height = shape[3 * summaries.size() + 2];
    workspace.constants.layout = {is_present.to(at::kFloat), height,
                                  height > 0 ? longest / height : 0};
    const Tensor elements = elements_.index_select(1, ((starts + time) * is_present).flatten());
    summaries.push_back(summary_.op == Op::kPool ? pool(elements, group, workspace)
                                                 : scan(elements, group, workspace));
    first += size;
  }
  workspace.values[summary_.y] = {at::cat(summaries, 1).index_select(1, summary_of_),
                                  workspace.gradient != nullptr};
}

Tensor Sequences::pool(const Tensor& elements, Group& group, Workspace& workspace) const {
  workspace.values[input_] = {elements};
  group.tapes.emplace_back(nodes_, workspace);
  const Tensor& outputs = workspace.values[summary_.x].data;
  if (const Constants::Layout& layout = workspace.constants.layout; layout.height > 0) {
    const std::int64_t pixels = layout.height * layout.width;
    group.shares =
        outputs.new_full({group.shares.size(0), pixels}, 1 / static_cast<double>(pixels));
  }
  return (outputs.view({summary_.x_width, group.shares.size(0), -1}) * group.shares).sum(2);
}

// A sequence that has ended runs on through its padding, and those states count for nothing.
Tensor Sequences::scan(const Tensor& elements, Group& group, Workspace& workspace) const {
  const std::int64_t size = group.shares.size(0);
  std::vector<Tensor> states;
  Tensor state = elements.new_zeros({summary_.x_width, size});
  for (const Tensor& element :
       elements.view({elements.size(0), size, -1}).permute({2, 0, 1}).contiguous().unbind()) {
    workspace.values[input_] = {element};
    workspace.values[summary_.p] = {state, workspace.gradient != nullptr};
    group.tapes.emplace_back(nodes_, workspace);
    state = states.emplace_back(workspace.values[summary_.x].data);
  }
  const Tensor all = at::stack(states);
  return at::cat({(all * group.shares.t().unsqueeze(1)).sum(0),
                  (all * group.is_last.t().unsqueeze(1)).sum(0)});
}

void Sequences::pull_back_scan(const Group& group, const Tensor& seeds,
                               Workspace& workspace) const {
  const std::vector<Tensor> halves = seeds.chunk(2);
  const Tensor by_time = (group.shares.t().unsqueeze(1) * halves[0])
                             .addcmul_(group.is_last.t().unsqueeze(1).to(at::kFloat), halves[1])
                             .contiguous();
  Value& next = workspace.values[summary_.x];
  for (std::int64_t time = by_time.size(0) - 1; time >= 0; --time) {
    next.add_gradient(by_time[time]);
    group.tapes[time].pull_back(workspace);
    next.gradient = workspace.values[summary_.p].take_gradient();
  }
  next.take_gradient();
}

void Sequences::backward(Workspace& workspace) {
  const Tensor by_row = workspace.values[summary_.y].take_gradient();
  if (!by_row.defined()) return;
  const Tensor all = by_row.new_zeros(by_row.sizes()).index_add_(1, summary_of_, by_row);
  std::int64_t first = 0;
  for (const Group& group : std::exchange(groups_, {})) {
    const Tensor seeds = all.narrow(1, first, group.shares.size(0));
    first += seeds.size(1);
    if (summary_.op == Op::kScan) {
      pull_back_scan(group, seeds, workspace);
    } else {
      workspace.values[summary_.x].gradient = (seeds.unsqueeze(2) * group.shares).flatten(1);
      group.tapes.front().pull_back(workspace);
    }
  }
}

}  // namespace nsbi::torch
