#include "speaker/voice-activity.h"

#include <algorithm>
#include <cmath>

namespace kaldi {
inline namespace cortado {

void VadOptions::Register(OptionsItf *options) {
  options->Register("vad-energy-threshold", &energy_threshold,
                    "The log energy that a loud frame exceeds");
  options->Register(
      "vad-energy-mean-scale", &energy_mean_scale,
      "Share of the utterance's mean log energy to add to that threshold");
  options->Register("vad-frames-context", &frames_context,
                    "Frames on each side that share in a decision");
  options->Register("vad-proportion-threshold", &proportion_threshold,
                    "Share of those frames that must be loud");
}

void VadOptions::Check() const {
  if (!std::isfinite(energy_threshold))
    KALDI_ERR << "--vad-energy-threshold must be finite.";
  if (!(energy_mean_scale >= 0) || frames_context < 0)
    KALDI_ERR << "--vad-energy-mean-scale and --vad-frames-context must not be "
                 "negative.";
  if (!(proportion_threshold > 0 && proportion_threshold < 1))
    KALDI_ERR << "--vad-proportion-threshold must be between 0 and 1.";
}

Vector<float> DetectVoice(const VadOptions &options,
                          MatrixView<const float> feats) {
  double total = 0;
  for (int32 t = 0; t < feats.rows; ++t) total += feats(t, 0);
  const double threshold =
      options.energy_threshold + options.energy_mean_scale * total / feats.rows;
  std::vector<int32> loud_before(feats.rows + 1);
  for (int32 t = 0; t < feats.rows; ++t)
    loud_before[t + 1] = loud_before[t] + (feats(t, 0) > threshold ? 1 : 0);
  Vector<float> decisions(feats.rows);
  for (int32 t = 0; t < feats.rows; ++t) {
    const int32 first = t - std::min(options.frames_context, t),
                end = t + 1 +
                      std::min(options.frames_context, feats.rows - 1 - t);
    const auto loud = static_cast<float>(loud_before[end] - loud_before[first]);
    decisions(t) =
        loud >= options.proportion_threshold * static_cast<float>(end - first)
            ? 1
            : 0;
  }
  return decisions;
}

Matrix<float> VoicedFrames(MatrixView<const float> feats,
                           const Vector<float> &decisions) {
  KALDI_ASSERT(decisions.Dim() == feats.rows);
  const Span<const float> all = decisions;
  Matrix<float> voiced(
      static_cast<int32>(std::count(all.begin(), all.end(), 1.0f)), feats.cols);
  for (int32 t = 0, row = 0; t < feats.rows; ++t) {
    if (decisions(t) == 1)
      std::copy_n(feats.RowData(t), feats.cols, voiced.RowData(row++));
    else if (decisions(t) != 0)
      KALDI_ERR << "The voice activity of frame " << t << " is " << decisions(t)
                << "; it must be 0 or 1, as compute-vad writes it.";
  }
  return voiced;
}

}  // namespace cortado
}  // namespace kaldi
