// From a table of audio to a table of features: the body of the
// compute-*-feats programs.

#pragma once

#include <functional>
#include <string>

#include "feat/feature-spec.h"

namespace kaldi {
inline namespace cortado {

struct FeatureTableOptions {
  int32 channel = -1;
  float min_duration = 0;
  bool subtract_mean = false;
  float vtln_warp = 1;
  std::string vtln_map_rspecifier;
  std::string utt2spk_rspecifier;
  std::string output_format = "kaldi";
  std::string utt2dur_wspecifier;

  void Register(OptionsItf *options);
};

// Logs the counts and returns the program's exit status.
int ComputeFeatureTable(
    const FeatureTableOptions &options,
    const std::function<FeatureSpec(float vtln_warp)> &make_spec,
    const std::string &wav_rspecifier, const std::string &wspecifier);

// For a permissive table. True, after a warning, if the options refuse the
// rate.
bool SkipsForItsRate(const FrameExtractionOptions &options,
                     const std::string &key, float samp_freq);

}  // namespace cortado
}  // namespace kaldi
