#include "tree/tree-stats.h"

#include <algorithm>
#include <cmath>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

void GaussStats::Accumulate(Span<const float> frame) {
  if (2 * frame.size != moments_.size())
    KALDI_ERR << "The features have dimension " << frame.size
              << ", but earlier ones have " << Dim() << '.';
  ++count_;
  for (size_t d = 0; d < frame.size; ++d) {
    moments_[d] += frame[d];
    moments_[frame.size + d] += double{frame[d]} * frame[d];
  }
}

void GaussStats::Add(const GaussStats &other, double scale) {
  if (other.moments_.empty()) return;
  if (moments_.empty()) *this = GaussStats(other.Dim(), other.variance_floor_);
  if (other.Dim() != Dim())
    KALDI_ERR << "The tree statistics mix dimensions " << Dim() << " and "
              << other.Dim() << '.';
  count_ += scale * other.count_;
  double *__restrict to = moments_.data();
  const double *__restrict from = other.moments_.data();
  for (size_t i = 0, size = moments_.size(); i < size; i += 2) {
    to[i] += scale * from[i];
    to[i + 1] += scale * from[i + 1];
  }
}

double GaussStats::LogLikelihood() const {
  constexpr double kNoFrames = 1e-6, kSmallestVariance = 1e-20;
  if (count_ < kNoFrames) return 0;
  const int32 dim = Dim();
  const double share = 1 / count_,
               floor = std::max(variance_floor_, kSmallestVariance);
  double sum = dim * std::log(2 * M_PI), product = 1;
  for (int32 d = 0; d < dim; ++d) {
    const double mean = moments_[d] * share,
                 variance = moments_[dim + d] * share - mean * mean;
    sum += variance < floor ? variance / floor : 1;
    product *= std::max(variance, floor);
    // One logarithm serves as many dimensions as cannot overflow.
    if (d % 8 == 7 || d + 1 == dim) sum += std::log(std::exchange(product, 1));
  }
  return -count_ * sum / 2;
}

void GaussStats::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "GCL");
  ReadBasicType(is, binary, &count_);
  ReadBasicType(is, binary, &variance_floor_);
  Matrix<double> moments;
  moments.Read(is, binary);
  if (moments.NumRows() != 2 || !AllFinite(moments.Elements()) ||
      !std::isfinite(count_))
    KALDI_ERR << "The tree statistics are corrupt; gather them again.";
  moments_.assign(moments.Elements().begin(), moments.Elements().end());
}

void GaussStats::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "GCL");
  WriteBasicType(os, binary, count_);
  WriteBasicType(os, binary, variance_floor_);
  Matrix<double>(MatrixView<const double>(moments_.data(), 2, Dim()))
      .Write(os, binary);
}

double LossOfJoining(const GaussStats &a, const GaussStats &b) {
  GaussStats both = a;
  both.Add(b);
  return a.LogLikelihood() + b.LogLikelihood() - both.LogLikelihood();
}

void TreeStats::Add(const TreeStats &other) {
  for (const auto &[event, stats] : other.by_event) by_event[event].Add(stats);
}

void TreeStats::Read(std::istream &is, bool binary) {
  by_event.clear();
  ExpectToken(is, binary, "BTS");
  for (auto left = ReadBasicType<uint32>(is, binary); left > 0; --left) {
    ExpectToken(is, binary, "EV");
    EventType event;
    for (auto pairs_left = ReadBasicType<uint32>(is, binary); pairs_left > 0;
         --pairs_left) {
      const auto key = ReadBasicType<int32>(is, binary);
      event.emplace_back(key, ReadCount(is, binary, "phone or pdf class"));
    }
    std::sort(event.begin(), event.end());
    if (!ReadBasicType<bool>(is, binary)) continue;
    GaussStats stats;
    stats.Read(is, binary);
    by_event[event].Add(stats);
  }
}

void TreeStats::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "BTS");
  WriteBasicType(os, binary, static_cast<uint32>(by_event.size()));
  for (const auto &[event, stats] : by_event) {
    WriteToken(os, binary, "EV");
    WriteBasicType(os, binary, static_cast<uint32>(event.size()));
    for (const auto &[key, value] : event) {
      WriteBasicType(os, binary, key);
      WriteBasicType(os, binary, value);
    }
    if (!binary) os << '\n';
    WriteBasicType(os, binary, true);
    stats.Write(os, binary);
  }
}

}  // namespace cortado
}  // namespace kaldi
