// Changes of speed and volume, which multiply a training set.

#pragma once

#include <string>

#include "feat/wave-reader.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct Perturbation {
  float speed = 1;  // changes the pitch too, like a tape
  float volume = 1;

  void Register(OptionsItf *options);
  // The result is rounded and clipped to 16 bits.
  WaveData Apply(const WaveData &wave) const;
};

// Reads an entry of wav.scp. One of the form
//   wav-perturb --speed=S --volume=V 'FILE' - |
// gives the same samples as that command would, without starting it.
WaveData ReadAudioEntry(const std::string &rxfilename);

}  // namespace cortado
}  // namespace kaldi
