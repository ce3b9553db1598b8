// Changes of speed and volume, which multiply a training set.

#pragma once

#include <optional>
#include <string_view>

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

// An entry of wav.scp. One of the form
//   wav-perturb --speed=S --volume=V 'FILE' - |
// is taken apart, so that its samples can be had without starting that command.
struct AudioEntry {
  explicit AudioEntry(std::string_view rxfilename);

  std::string_view source;  // within `rxfilename`
  std::optional<Perturbation> perturbation;
};

}  // namespace cortado
}  // namespace kaldi
