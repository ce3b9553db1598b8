#pragma once

#include <cfloat>
#include <optional>
#include <vector>

#include "feat/feature-options.h"
#include "feat/framing.h"
#include "feat/plp.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// Energies are raised to this before their logarithm is taken.
constexpr float kMinEnergy = FLT_EPSILON;

// A triangular filter over consecutive FFT bins.
struct MelFilter {
  int32 first_bin;
  int32 num_bins;
  int32 first_weight;  // in FeatureSpec::mel_weights
};

// The plain numbers of a FeatureSpec, which a kernel takes by value.
struct FeatureParameters {
  Framing framing;
  int32 fft_size = 0;
  float dither = 0;
  float preemphasis = 0;
  bool remove_dc_offset = false;
  bool use_power = true;
  bool use_log = true;
  int32 dim = 0;
  int32 energy_column = -1;  // -1 for none
  bool raw_energy = true;    // measured before pre-emphasis and the window
  float min_log_energy = 0;
  int32 first_mel_column = 0;  // without a cepstral transform
};

// A kind of feature's options, checked and reduced to the tables that both
// devices compute from.
struct FeatureSpec : FeatureParameters {
  FeatureSpec() = default;
  // These throw, naming the flag, if the options make no sense.
  explicit FeatureSpec(const MfccOptions &options, float vtln_warp = 1);
  explicit FeatureSpec(const FbankOptions &options, float vtln_warp = 1);
  // These two are computed only on the CPU.
  explicit FeatureSpec(const PlpOptions &options, float vtln_warp = 1);
  explicit FeatureSpec(const SpectrogramOptions &options);

  bool IsSpectrogram() const { return mel_filters.empty(); }

  // Whether audio at this rate must be resampled to `samp_freq`. Throws if the
  // options forbid that.
  bool NeedsResampling(float audio_samp_freq) const;
  // Of whole samples, so at some rates a little less than --frame-shift.
  double FrameShiftInSeconds() const {
    return framing.shift / double{frame_opts.samp_freq};
  }

  FrameExtractionOptions frame_opts;
  std::vector<float> window;
  std::vector<MelFilter> mel_filters;
  std::vector<float> mel_weights;
  // Mel filters by output columns: the DCT, lifter and column order in one.
  // Empty for filterbank features.
  Matrix<float> cepstral_transform;
  std::optional<PlpTransform> plp;
};

}  // namespace cortado
}  // namespace kaldi
