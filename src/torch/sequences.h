#pragma once

#include "torch/tape.h"

namespace nsbi::torch {

// The sequences of some cases, and the part of a graph that summarises them.
//
// A batch's sequences run in groups, each padded to its longest. None is under half of that length,
// so padding at most doubles the work. A group of images has one size.
class Sequences {
 public:
  Sequences(const Place& place, const HostSummary& host);

  // Appends what forward() needs to know of a batch: the `numbers` that go to the device, and the
  // `shape`, which has the size, the length and the height of each group.
  void arrange(const int* rows, int count, std::vector<std::int64_t>& numbers,
               std::vector<std::int64_t>& shape) const;
  // Sets the summary's value, and takes back its gradient.
  void forward(const Tensor& numbers, const std::vector<std::int64_t>& shape, int count,
               Workspace& workspace);
  void backward(Workspace& workspace);

  // The multiply-adds in one pass over the elements of such a batch.
  double work(const std::vector<std::int64_t>& shape) const;

 private:
  struct Span {
    std::int64_t start;
    std::int64_t length;
    std::int64_t height;
  };
  struct Group {
    Tensor shares;            // of each element in the mean, as sequence by time
    Tensor is_last;           // likewise
    std::vector<Tape> tapes;  // one, or for a scan one for each time
  };

  Tensor pool(const Tensor& elements, Group& group, Workspace& workspace) const;
  Tensor scan(const Tensor& elements, Group& group, Workspace& workspace) const;
  void pull_back_scan(const Group& group, const Tensor& seeds, Workspace& workspace) const;

  const Operation& summary_;
  ValueId input_;
  Operations nodes_;
  std::vector<Span> spans_;  // by case
  Tensor elements_;          // the first is zero, and is the padding
  std::vector<Group> groups_;
  Tensor summary_of_;  // by row of the batch
};

}  // namespace nsbi::torch
