// What trees are built from: one Gaussian's statistics for each context seen.

#pragma once

#include <map>
#include <vector>

#include "base/span.h"
#include "tree/event-map.h"

namespace kaldi {
inline namespace cortado {

class GaussStats {
 public:
  GaussStats() = default;
  GaussStats(int32 dim, double variance_floor)
      : variance_floor_(variance_floor),
        moments_(2 * static_cast<size_t>(dim)) {}

  double Count() const { return count_; }
  int32 Dim() const { return static_cast<int32>(moments_.size() / 2); }
  double Mean(int32 d) const { return moments_[d] / count_; }
  double Variance(int32 d) const {
    return moments_[Dim() + d] / count_ - Mean(d) * Mean(d);
  }

  void Accumulate(Span<const float> frame);
  // A default-constructed object counts as zero. Throws if the dimensions
  // differ.
  void Add(const GaussStats &other, double scale = 1);

  // Of the frames, under their own Gaussian.
  double LogLikelihood() const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  double count_ = 0;
  double variance_floor_ = 0;
  std::vector<double> moments_;  // the sums, then the sums of squares
};

// The likelihood that is lost by giving both one Gaussian.
double LossOfJoining(const GaussStats &a, const GaussStats &b);

struct TreeStats {
  std::map<EventType, GaussStats> by_event;  // each event is sorted by key

  void Add(const TreeStats &other);
  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

}  // namespace cortado
}  // namespace kaldi
