// Cutting recordings into overlapping segments of one length.

#pragma once

#include <limits>
#include <string>
#include <vector>

#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

// Where a result lies in its recording, in seconds.
struct SegmentPlace {
  double start = 0;
  // It has the words whose middles lie between these, and after the last word
  // of the segment before. The ranges of two segments overlap a little, since
  // they may time one word differently.
  double words_from = -std::numeric_limits<double>::infinity();
  double words_until = std::numeric_limits<double>::infinity();
};

// Such as "talk-19" or "talk-3.42", for a segment that starts then.
std::string SegmentKey(const std::string &recording, double start_seconds);

struct SegmentationOptions {
  bool enabled = false;
  double length = 20, overlap = 1, min_length = 1;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if they are enabled and make no sense.
  void Check() const;
};

struct SampleSegment {
  int64 first_sample, num_samples;
  SegmentPlace place;
};
// At least one.
std::vector<SampleSegment> CutIntoSegments(const SegmentationOptions &options,
                                           int64 num_samples, double samp_freq);

}  // namespace cortado
}  // namespace kaldi
