// The "segments" file: utterances as stretches of recordings.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feat/wave-reader.h"

namespace kaldi {
inline namespace cortado {

struct Segment {
  std::string key, recording;
  double start = 0, end = 0;  // in seconds; an end of -1 is the recording's
  int32 channel = -1;
};

std::vector<Segment> ReadSegments(std::istream &is);

struct SegmentLimits {
  float min_length = 0.1f;
  float max_overshoot = 0.5f;
};

// Warns and returns nothing if the times do not suit the recording.
std::optional<WaveData> CutSegment(const Segment &segment, const WaveData &wave,
                                   const SegmentLimits &limits);

}  // namespace cortado
}  // namespace kaldi
