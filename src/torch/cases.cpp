#include "torch/cases.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <deque>

#include "torch/replay.h"
#include "torch/sequences.h"

namespace nsbi::torch {
namespace {

// 0 for each masked weight, and 1 for the rest up to the last layer.
Tensor weight_mask(const Operations& nodes) {
  std::vector<float> mask;
  for (const Operation* node : nodes) {
    if (node->op != Op::kLinear) continue;
    mask.resize(node->weight_offset, 1);
    for (const int reach : node->index) {
      mask.insert(mask.end(), reach, 1);
      mask.insert(mask.end(), node->x_width - reach, 0);
    }
  }
  const auto size = static_cast<std::int64_t>(mask.size());
  return at::empty({size}, at::kFloat).copy_(at::from_blob(mask.data(), {size}, at::kFloat));
}

// The tensors through which all batches of one shape pass.
struct Passage {
  explicit Passage(const Place& place) : replay(place) {}

  Tensor numbers;  // the first input's rows, the others' rows, and what the sequences need
  std::map<ValueId, Tensor> edited;
  Tensor output;
  Tensor seed;
  Replay replay;
};

// One of the cases' sequences, with its groups and its place among the numbers of the last batch.
struct Source {
  Sequences sequences;
  std::vector<std::int64_t> shape;
  std::int64_t first;
  std::int64_t last;
};

class Cases : public DeviceCases {
 public:
  Cases(const Place& place, const HostCases& host)
      : place_(place), nodes_(host.nodes), wanted_(host.wanted), workspace_(place) {
    const auto rows = static_cast<std::int64_t>(host.rows);
    const auto width = static_cast<std::int64_t>(host.width);
    std::int64_t start = 0;
    for (const Operation* input : host.inputs) {
      if (start >= width) break;
      const Tensor columns = at::from_blob(const_cast<float*>(host.table + start),
                                           {rows, input->y_width}, {width, 1}, at::kFloat);
      inputs_.emplace_back(input->y, at::empty(columns.sizes(), place.floats()).copy_(columns));
      start += input->y_width;
    }
    Operations all = nodes_;
    for (const HostSummary& summary : host.summaries) {
      all.insert(all.end(), summary.nodes.begin(), summary.nodes.end());
      sources_.push_back({Sequences(place, summary), {}, 0, 0});
    }
    std::sort(all.begin(), all.end(), [](auto a, auto b) { return a->y < b->y; });
    mask_ = weight_mask(all).to(place.device());
  }

  void forward(const DeviceBatch& batch, const DeviceVector& weights, DeviceVector* gradient,
               const HostValue& output) override {
    place_.run([&] {
      workspace_.weights = &Vector::of(weights);
      workspace_.gradient = gradient == nullptr ? nullptr : &Vector::of(*gradient);
      std::vector<std::int64_t> numbers(batch.first_rows, batch.first_rows + batch.count);
      numbers.insert(numbers.end(), batch.rows, batch.rows + batch.count);
      std::vector<std::int64_t> key;
      double work = batch.count * multiply_adds(nodes_);
      for (auto& [sequences, shape, first, last] : sources_) {
        shape.clear();
        first = static_cast<std::int64_t>(numbers.size());
        sequences.arrange(batch.sequence_rows, batch.count, numbers, shape);
        last = static_cast<std::int64_t>(numbers.size());
        work += sequences.work(shape);
        key.insert(key.end(), shape.begin(), shape.end());
        key.push_back(-1);
      }
      place_.expect_work(work);

      passage_ = &passage_for(batch, std::move(key));
      send(borrow(numbers), passage_->numbers);
      for (const HostValue& value : batch.edited) send(borrow(value), passage_->edited[value.id]);
      passage_->replay.forward([&] { run_forward(batch.count); });
      borrow(output).copy_(passage_->output);
    });
  }

  void backward(const HostValue& seed) override {
    place_.run([&] {
      send(borrow(seed), passage_->seed);
      passage_->replay.backward([&] {
        workspace_.values[wanted_].gradient = passage_->seed;
        std::exchange(tape_, {}).pull_back(workspace_);
        for (Source& source : sources_) source.sequences.backward(workspace_);
        workspace_.gradient->data().narrow(0, 0, mask_.size(0)).mul_(mask_);
      });
    });
  }

 private:
  void send(const Tensor& host, Tensor& to) const {
    if (!to.defined()) to = at::empty(host.sizes(), host.options().device(place_.device()));
    to.copy_(host);
  }

  Passage& passage_for(const DeviceBatch& batch, std::vector<std::int64_t> key) {
    constexpr std::size_t kMostPassages = 8;  // a recording keeps all of its values
    key.push_back(batch.count);
    for (const Vector* vector : {workspace_.weights, workspace_.gradient}) {
      key.push_back(vector == nullptr ? 0
                                      : reinterpret_cast<std::intptr_t>(vector->data().data_ptr()));
    }
    if (passages_.size() == kMostPassages && passages_.count(key) == 0) passages_.clear();
    return passages_.try_emplace(key, place_).first->second;
  }

  void run_forward(int count) {
    const Tensor& numbers = passage_->numbers;
    for (const auto& [id, table] : inputs_) {
      const Tensor rows = numbers.narrow(0, id == inputs_.front().first ? 0 : count, count);
      workspace_.values[id] = {table.index_select(0, rows).t().contiguous()};
    }
    for (const auto& [id, value] : passage_->edited) workspace_.values[id] = {value};
    for (auto& [sequences, shape, first, last] : sources_) {
      sequences.forward(numbers.slice(0, first, last), shape, count, workspace_);
    }
    tape_ = Tape(nodes_, workspace_);
    passage_->output = workspace_.values[wanted_].data;
  }

  const Place& place_;
  Operations nodes_;
  ValueId wanted_;
  std::vector<std::pair<ValueId, Tensor>> inputs_;  // each as rows by columns
  Tensor mask_;
  std::deque<Source> sources_;
  Workspace workspace_;
  Tape tape_;
  std::map<std::vector<std::int64_t>, Passage> passages_;
  Passage* passage_ = nullptr;  // of the last forward()
};

}  // namespace

std::unique_ptr<DeviceCases> cases(const Place& place, const HostCases& host) {
  return std::make_unique<Cases>(place, host);
}

}  // namespace nsbi::torch
