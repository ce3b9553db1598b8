#include "feat/sliding-cmvn.h"

#include <cmath>
#include <utility>

namespace kaldi {
inline namespace cortado {

namespace {

constexpr double kMinVariance = 1e-10;

// The first frame of frame t's window, and the one after its last. Neither ever
// moves back as t grows.
std::pair<int64, int64> WindowOf(const SlidingWindowCmnOptions &options,
                                 int64 t, int64 num_frames) {
  const int64 size = options.cmn_window;
  if (options.center) {
    const int64 begin =
        std::max<int64>(0, std::min(t - size / 2, num_frames - size));
    return {begin, std::min(begin + size, num_frames)};
  }
  const int64 end = std::max<int64>(t + 1, options.min_window);
  const int64 overhang = std::max<int64>(0, end - num_frames);
  return {std::max<int64>(0, t - size - overhang), end - overhang};
}

}  // namespace

void SlidingWindowCmnOptions::Register(OptionsItf *options) {
  options->Register("cmn-window", &cmn_window, "Frames in the window");
  options->Register(
      "min-cmn-window", &min_window,
      "Without --center, the first frames look ahead as far as this frame");
  options->Register(
      "max-warnings", &max_warnings,
      "Most warnings about floored variances in an utterance; -1 for no limit");
  options->Register("norm-vars", &normalize_variance,
                    "Also divide by the standard deviation");
  options->Register(
      "center", &center,
      "Centre the window on each frame, instead of ending it there");
}

void SlidingWindowCmnOptions::Check() const {
  if (cmn_window < 1 || (!center && min_window < 1))
    KALDI_ERR << "--cmn-window and --min-cmn-window must be at least 1.";
}

Matrix<float> SlidingWindowCmn(const SlidingWindowCmnOptions &options,
                               MatrixView<const float> feats) {
  options.Check();
  Matrix<float> result(feats.rows, feats.cols);
  std::vector<double> sums(feats.cols), squares(feats.cols);
  const auto add = [&](int32 t, double sign) {
    for (int32 d = 0; d < feats.cols; ++d) {
      sums[d] += sign * feats(t, d);
      squares[d] += sign * feats(t, d) * feats(t, d);
    }
  };
  int32 begin = 0, end = 0, num_warnings = 0;
  for (int32 t = 0; t < feats.rows; ++t) {
    const auto [new_begin, new_end] = WindowOf(options, t, feats.rows);
    while (end < new_end) add(end++, 1);
    while (begin < new_begin) add(begin++, -1);
    const int32 count = end - begin;
    bool floored = false;
    for (int32 d = 0; d < feats.cols && count > 1; ++d) {
      const double mean = sums[d] / count;
      const double variance =
          options.normalize_variance ? squares[d] / count - mean * mean : 1;
      floored |= variance < kMinVariance;
      result(t, d) = static_cast<float>(
          (feats(t, d) - mean) / std::sqrt(std::max(variance, kMinVariance)));
    }
    if (floored &&
        (options.max_warnings < 0 || num_warnings++ < options.max_warnings))
      KALDI_WARN << "Flooring a variance to " << kMinVariance << " at frame "
                 << t;
  }
  return result;
}

}  // namespace cortado
}  // namespace kaldi
