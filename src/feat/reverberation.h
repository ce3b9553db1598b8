// Rooms and noise, which make clean speech sound distant.

#pragma once

#include <string>

#include "feat/wave-reader.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct Reverberation {
  std::string impulse_response;
  // Lists with commas, which have an item for each noise.
  std::string additive_signals, snrs, start_times;
  int32 input_channel = 0, rir_channel = 0, noise_channel = 0;
  bool multi_channel_output = false;
  bool shift_output = true;
  bool normalize_output = true;
  float volume = 0;
  float duration = 0;

  void Register(OptionsItf *options);
  // Reads the impulse response and the noises.
  WaveData Apply(const WaveData &speech) const;
};

}  // namespace cortado
}  // namespace kaldi
