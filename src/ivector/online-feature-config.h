// Everything between audio and a network's inputs, as conf/online.conf gives
// it. Shared by the CPU and GPU decoders.

#pragma once

#include <string>

#include "feat/feature-spec.h"
#include "feat/pitch-options.h"
#include "ivector/online-ivector-config.h"

namespace kaldi {
inline namespace cortado {

// Gives frames that the decoder takes for silence less say in i-vectors.
struct OnlineSilenceWeightingConfig {
  std::string silence_phones_str;
  float silence_weight = 1;
  float max_state_duration = -1;

  void Register(OptionsItf *options);
  bool Active() const {
    return !silence_phones_str.empty() && silence_weight != 1;
  }
};

struct OnlineNnet2FeaturePipelineConfig {
  std::string feature_type = "mfcc";
  std::string mfcc_config;
  std::string fbank_config;
  std::string cmvn_config;
  std::string global_cmvn_stats_rxfilename;
  std::string ivector_extraction_config;
  OnlineSilenceWeightingConfig silence_weighting_config;
  std::string plp_config;
  bool add_pitch = false;
  std::string online_pitch_config;

  void Register(OptionsItf *options);
};

struct OnlineNnet2FeaturePipelineInfo {
  OnlineNnet2FeaturePipelineInfo() = default;
  // Reads the files. Throws, naming them, if they do not fit together.
  explicit OnlineNnet2FeaturePipelineInfo(
      const OnlineNnet2FeaturePipelineConfig &config)
      : OnlineNnet2FeaturePipelineInfo(config, "") {}
  // Takes relative file names, in nested files too, to lie in `folder`. A file
  // that is absent is sought there by the end of its path, since Kaldi's
  // scripts name the place where the folder was made.
  OnlineNnet2FeaturePipelineInfo(OnlineNnet2FeaturePipelineConfig config,
                                 const std::string &folder);

  // Reads the extractor, which errors call `name`.
  void UseIvectors(const OnlineIvectorExtractionConfig &config,
                   const std::string &name);

  // Of the network's input.
  int32 FeatureDim() const { return features.dim + (pitch ? pitch->Dim() : 0); }
  // 0 without i-vectors.
  int32 IvectorDim() const {
    return use_ivectors ? ivector_extractor_info.extractor.IvectorDim() : 0;
  }
  float GetSamplingFrequency() const { return features.frame_opts.samp_freq; }
  float FrameShiftInSeconds() const {
    return static_cast<float>(features.FrameShiftInSeconds());
  }

  // What --mfcc-config held, for code written for Kaldi. Only `features` is
  // used, so a change here would be lost.
  const MfccOptions mfcc_opts = {};
  FeatureSpec features;
  // Follows `features` in the network's input, but not in the i-vectors'.
  std::optional<PitchConfig> pitch;

  // Normalisation of the network's input; i-vectors have their own.
  bool use_cmvn = false;
  OnlineCmvnOptions cmvn_opts;
  Matrix<double> global_cmvn_stats;

  bool use_ivectors = false;
  OnlineIvectorExtractionInfo ivector_extractor_info;
  OnlineSilenceWeightingConfig silence_weighting_config;
};

}  // namespace cortado
}  // namespace kaldi
