#include "feat/online-cmvn.h"

#include <algorithm>
#include <utility>

#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

void OnlineCmvnOptions::Register(OptionsItf *options) {
  options->Register(
      "cmn-window", &cmn_window,
      "Frames in the sliding window, which ends at the current frame");
  options->Register("speaker-frames", &speaker_frames,
                    "Most frames of an unfilled window that the speaker's "
                    "earlier utterances stand in for");
  options->Register("global-frames", &global_frames,
                    "Most frames of an unfilled window that the global "
                    "statistics stand in for");
  options->Register("norm-means", &normalize_mean, "Subtract the mean");
  options->Register("norm-vars", &normalize_variance,
                    "Also divide by the standard deviation");
  options->Register("skip-dims", &skip_dims,
                    "Dimensions to leave as they are, such as 13:14:15");
}

void OnlineCmvnOptions::Check() const {
  if (cmn_window < 1)
    KALDI_ERR << "--cmn-window=" << cmn_window << " must be at least 1.";
  if (speaker_frames < 0 || global_frames < 0)
    KALDI_ERR << "--speaker-frames and --global-frames must not be negative.";
  if (normalize_variance && !normalize_mean)
    KALDI_ERR << "--norm-vars=true needs --norm-means=true.";
}

Matrix<double> ReadGlobalCmvnStats(const std::string &rxfilename) {
  auto stats = ReadKaldiObject<Matrix<double>>(rxfilename);
  try {
    CheckCmvnStats(stats, stats.NumCols() - 1, true);
  } catch (const std::exception &) {
    RethrowWithContext(rxfilename);
  }
  return stats;
}

OnlineCmvn::OnlineCmvn(const OnlineCmvnOptions &options,
                       Matrix<double> global_stats,
                       Matrix<double> speaker_stats)
    : options_(options),
      dim_(global_stats.NumCols() - 1),
      global_stats_(std::move(global_stats)),
      speaker_stats_(std::move(speaker_stats)) {
  options.Check();
  CheckCmvnStats(global_stats_, dim_, true);
  if (speaker_stats_.NumRows() == 0) speaker_stats_.Resize(2, dim_ + 1);
  KALDI_ASSERT(speaker_stats_.NumRows() == 2 &&
               speaker_stats_.NumCols() == dim_ + 1);
  updated_speaker_stats_ = speaker_stats_;
  skipped_ = ParseSkippedDims(options.skip_dims, dim_);
  window_stats_.Resize(2, dim_ + 1);
}

void OnlineCmvn::SlideWindow(const float *frame) {
  // New slots hold zeros, whose removal changes nothing.
  if (num_frames_ < options_.cmn_window) {
    window_.resize(window_.size() + dim_);
    window_stats_(0, dim_) += 1;
  }
  float *slot = &window_[num_frames_++ % options_.cmn_window * dim_];
  double *sums = window_stats_.RowData(0), *squares = window_stats_.RowData(1);
  for (int32 d = 0; d < dim_; ++d) {
    const double added = frame[d], removed = slot[d];
    sums[d] += added - removed;
    squares[d] += added * added - removed * removed;
    slot[d] = frame[d];
  }
}

void OnlineCmvn::Normalize(MatrixView<float> frames) {
  AccumulateCmvnStats(frames, {}, &updated_speaker_stats_);
  if (!options_.normalize_mean || frames.Empty()) return;
  const double speaker_count = speaker_stats_(0, dim_);
  for (int32 r = 0; r < frames.rows; ++r) {
    float *frame = frames.RowData(r);
    SlideWindow(frame);
    const double own = window_stats_(0, dim_),
                 missing = options_.cmn_window - own;
    const double from_speaker = std::min<double>(
        {missing, 1.0 * options_.speaker_frames, speaker_count});
    const double from_global =
        std::min<double>(missing - from_speaker, options_.global_frames);
    const double speaker_scale =
        from_speaker > 0 ? from_speaker / speaker_count : 0;
    const double global_scale = from_global / global_stats_(0, dim_);
    for (int32 d = 0; d < dim_; ++d) {
      const auto total = [&](int32 row) {
        return window_stats_(row, d) + speaker_scale * speaker_stats_(row, d) +
               global_scale * global_stats_(row, d);
      };
      if (!skipped_[d])
        frame[d] = NormalizeByStats(frame[d], total(0), total(1),
                                    own + from_speaker + from_global,
                                    options_.normalize_variance);
    }
  }
}

}  // namespace cortado
}  // namespace kaldi
