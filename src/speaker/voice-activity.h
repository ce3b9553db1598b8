// Tells speech from silence by its energy.

#pragma once

#include "matrix/kaldi-matrix.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct VadOptions {
  float energy_threshold = 5;
  float energy_mean_scale = 0.5f;
  int32 frames_context = 0;
  float proportion_threshold = 0.6f;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

// 1 for each voiced frame and 0 for the rest. Column 0 holds the log energy. A
// frame is loud if that exceeds energy_threshold + energy_mean_scale * its
// mean, and voiced if enough of the frames around it are loud.
Vector<float> DetectVoice(const VadOptions &options,
                          MatrixView<const float> feats);

// The frames whose decision is 1. Throws if another's is not 0.
Matrix<float> VoicedFrames(MatrixView<const float> feats,
                           const Vector<float> &decisions);

}  // namespace cortado
}  // namespace kaldi
