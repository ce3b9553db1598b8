// MFCC or filterbank features of a batch of waveforms, in one kernel.

#pragma once

#include "cudafeat/frame-batch.h"
#include "feat/feature-spec.h"
#include "feat/fft-steps.h"

namespace kaldi {
inline namespace cortado {

class BatchedFeatures {
 public:
  static bool Supports(const FeatureSpec &spec) {
    return !spec.plp && !spec.IsSpectrogram();
  }

  BatchedFeatures(const Stream &stream, const FeatureSpec &spec);

  // Sample is int16 or float. `waveforms` is on the host, and has an entry for
  // each utterance of `batch`. The dither is FeatureComputer's with seed 0.
  template <typename Sample>
  void Compute(const Sample *samples, Span<const WaveformExtent> waveforms,
               const FrameBatch &batch, MatrixView<float> features) const;
  // The same from a later frame of each waveform on. Only the samples that
  // those frames read need to exist.
  template <typename Sample>
  void Compute(const Sample *samples, Span<const WaveformExtent> waveforms,
               Span<const int64> first_frames, const FrameBatch &batch,
               MatrixView<float> features) const;

 private:
  const Stream &stream_;
  FeatureParameters parameters_;
  DeviceBuffer<float> window_, mel_weights_, cepstral_transform_;
  DeviceBuffer<MelFilter> mel_filters_;
  DeviceBuffer<Complex<float>> roots_;
};

}  // namespace cortado
}  // namespace kaldi
