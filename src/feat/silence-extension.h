// Lengthens a recording with its own background noise, so that endpoint rules
// have something to detect.

#pragma once

#include "feat/wave-reader.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

// All in seconds.
struct SilenceExtension {
  float extra_length = 5;
  float search_length = 0.5f;
  float extract_length = 0.05f;
  float extract_shift = 0.025f;

  void Register(OptionsItf *options);
  // Each channel fades into overlapping repeats of its quietest stretch near
  // either end.
  WaveData Apply(const WaveData &wave) const;
};

}  // namespace cortado
}  // namespace kaldi
