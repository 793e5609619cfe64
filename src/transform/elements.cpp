#include "transform/elements.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "transform/describe.h"

namespace nsbi {
namespace {

constexpr double kMaxInput = 100;

// Fills the last columns of elements that are in order of their `times`.
void add_steps(const Eigen::Ref<const Vector>& times, Index columns, double usual_interval,
               Sequence& encoded) {
  auto steps = encoded.rightCols(2 * columns + 2);
  steps(0, 2 * columns + 1) = 1;
  for (Index i = 1; i < encoded.rows(); ++i) {
    const double interval = (times[i] - times[i - 1]) / usual_interval;
    const auto length =
        static_cast<float>(std::isnan(interval) ? 1 : std::clamp(interval, 1e-3, 1e6));
    steps(i, 2 * columns) = std::log(length) / 2;
    for (Index j = 0; j < columns; ++j) {
      steps(i, j) = encoded(i - 1, j);
      const float step = encoded(i, columns + j) - encoded(i - 1, columns + j);
      steps(i, columns + j) = std::asinh(step / std::sqrt(length));
    }
  }
}

}  // namespace

Sequence ElementFormat::encode(const SequenceView& sequence) const {
  const auto columns = static_cast<Index>(warps.size());
  const Index rows = sequence.rows();
  require(
      sequence.cols() == columns && is_image == (sequence.height > 0) && !(is_image && rows == 0),
      "a sequence does not match the estimator");
  Sequence encoded(Eigen::MatrixXf::Zero(std::max<Index>(rows, 1), width()), sequence.height);
  if (rows == 0) return encoded;
  const Matrix sorted = time >= 0 ? in_order_of(sequence, time) : Matrix();
  const auto values = Matrix::Map(time >= 0 ? sorted.data() : sequence.data(), rows, columns);
  const Index copies = is_image ? 1 : 2;
  for (Index j = 0; j < columns; ++j) {
    const auto [mean, sd, missing] = is_image ? Spread{} : spread_of(values.col(j));
    for (Index i = 0; i < rows; ++i) {
      const double value = values(i, j);
      if (std::isnan(value)) {
        if (has_gaps) encoded(i, copies * columns + j) = 1;
        continue;
      }
      encoded(i, j) = static_cast<float>(std::clamp(warps[j](value), -kMaxInput, kMaxInput));
      if (sd > 0) encoded(i, columns + j) = static_cast<float>((value - mean) / sd);
    }
  }
  if (is_ordered) {
    const Eigen::ArrayXf position = Eigen::ArrayXf::LinSpaced(rows, 1, static_cast<float>(rows));
    encoded.rightCols(2) << position / static_cast<float>(rows), position.log() / 4;
  }
  if (time >= 0) add_steps(values.col(time), columns, usual_interval, encoded);
  return encoded;
}

ElementFormat choose_element_format(const Sequences& sequences, ElementFormat format,
                                    bool standardize) {
  constexpr double kSampleSize = 5e4;
  format.warps.resize(sequences.at(0).cols());
  require(format.time < sequences[0].cols(), "a sequence has no such column of times");
  double total = 0;
  double span = 0;
  double steps = 0;
  for (const auto& sequence : sequences) {
    total += static_cast<double>(sequence.rows());
    format.has_gaps = format.has_gaps || sequence.hasNaN();
    if (format.time < 0 || sequence.rows() < 2 || sequence.col(format.time).hasNaN()) continue;
    span += sequence.col(format.time).maxCoeff() - sequence.col(format.time).minCoeff();
    steps += static_cast<double>(sequence.rows() - 1);
  }
  if (span > 0) format.usual_interval = span / steps;
  for (std::size_t j = 0; j < format.warps.size() && standardize; ++j) {
    Random random(j);
    std::vector<double> sample;
    for (const auto& sequence : sequences) {
      for (Index i = 0; i < sequence.rows(); ++i) {
        const double value = sequence(i, static_cast<Index>(j));
        if (!std::isnan(value) && (sample.empty() || random.uniform() * total < kSampleSize)) {
          sample.push_back(value);
        }
      }
    }
    if (!sample.empty()) format.warps[j] = choose_warp(std::move(sample), true);
  }
  return format;
}

}  // namespace nsbi
