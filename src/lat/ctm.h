// CTM text: a line of "key channel start duration word [confidence]" per word.

#pragma once

#include <string>

#include "lat/sausages.h"

namespace kaldi {
inline namespace cortado {

struct CtmFormat {
  float frame_shift = 0.01f;  // seconds
  int32 time_digits = 2;
  int32 confidence_digits = 2;
  const char *channel = "1";
  double start_seconds = 0;  // of frame 0

  // Adds time digits, up to four, until the frame shift is exact.
  void FitTimeDigits();
};

// Throws, naming `flag`, if `digits` is an absurd number of decimal places.
void CheckCtmDigits(const char *flag, int32 digits);

// As Kaldi's batched decoders write it.
CtmFormat BatchedCtmFormat(float frame_shift);

// Returns `wxfilename`, unless it is a table: CTM goes to a plain file or pipe.
std::string CheckedCtmName(const std::string &wxfilename);

// `time` is in frames. A negative `confidence` is left out.
std::string CtmLine(const CtmFormat &format, const std::string &key,
                    MinimumBayesRisk::Interval time, const std::string &word,
                    float confidence = -1.0f);

}  // namespace cortado
}  // namespace kaldi
