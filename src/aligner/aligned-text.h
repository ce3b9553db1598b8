// A transcript with times, in seconds, and the formats that it is written in.

#pragma once

#include <string>
#include <vector>

namespace kaldi {
inline namespace cortado {

struct TimedText {
  std::string text;
  double start = 0, end = 0;
};

struct AlignedWord : TimedText {
  // Only the first has phones. The others' times are estimates, and may leave
  // them no length.
  enum Status { kAligned, kUnknown, kNotFound };

  Status status = kNotFound;
  std::vector<TimedText> phones;
};

struct AlignedText {
  double seconds = 0, frame_seconds = 0;
  // In order, without overlap.
  std::vector<AlignedWord> words;
};

// `key` names the recording.
using AlignmentFormat = std::string (*)(const std::string &key,
                                        const AlignedText &);
// Throws unless `name` is a value of cortado-align's --format.
AlignmentFormat FindAlignmentFormat(const std::string &name);

}  // namespace cortado
}  // namespace kaldi
