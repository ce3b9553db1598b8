// Spectral features on the CPU.

#pragma once

#include <optional>
#include <vector>

#include "feat/feature-spec.h"
#include "feat/power-spectrum.h"
#include "feat/resample.h"

namespace kaldi {
inline namespace cortado {

// Computes one utterance's features from audio that arrives in pieces. The
// result does not depend on how it is divided, and memory stays bounded.
class FeatureComputer {
 public:
  // `spec` must outlive this object. The seed chooses the dither.
  explicit FeatureComputer(const FeatureSpec &spec, uint64 dither_seed = 0);

  // Returns the frames that `samples` complete; `last` ends the utterance.
  // Resamples if the options allow it, and throws if they do not.
  Matrix<float> Accept(float samp_freq, Span<const float> samples, bool last);

 private:
  // The samples from `first` to the last one received.
  struct Audio {
    const float *samples;
    int64 first, end;
  };

  void LoadFrame(const Audio &audio, int64 frame, int32 place);
  // Returns the frames' energies.
  PerFrame ApplyWindow();
  void ApplyMelFilters();
  // From the windowed frames.
  void ComputeLogSpectrum();
  void WriteFrames(PerFrame energy, MatrixView<float> out) const;

  const FeatureSpec &spec_;
  uint64 dither_seed_;
  float samp_freq_ = 0;
  std::optional<Resampler> resampler_;
  std::vector<float> pending_;  // samples that later frames may need
  int64 first_pending_ = 0;
  int64 num_frames_ = 0;
  PowerSpectrum spectrum_;
  std::vector<PerFrame> frames_;
  std::vector<PerFrame> mel_;  // or a spectrogram's bins
};

// The features of a whole waveform.
inline Matrix<float> ComputeFeatures(const FeatureSpec &spec, float samp_freq,
                                     Span<const float> samples,
                                     uint64 dither_seed = 0) {
  return FeatureComputer(spec, dither_seed).Accept(samp_freq, samples, true);
}

}  // namespace cortado
}  // namespace kaldi
