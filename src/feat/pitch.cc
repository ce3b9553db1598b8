#include "feat/pitch.h"

#include <algorithm>
#include <cmath>

#include "feat/feature-transforms.h"
#include "feat/paste-frames.h"
#include "feat/pitch-tracker.h"

namespace kaldi {
inline namespace cortado {

namespace {

float ProbabilityOfVoicing(float correlation) {
  const float n = std::min(std::abs(correlation), 1.0f);
  const float log_odds = -5.2f + 5.4f * std::exp(7.5f * (n - 1)) + 4.8f * n -
                         2 * std::exp(-10 * n) + 4.2f * std::exp(20 * (n - 1));
  return 1 / (1 + std::exp(-log_odds));
}

// The features of rows `begin` to `end - 1`, where those before 0 repeat row 0.
Matrix<float> ProcessRows(const ProcessPitchOptions &options,
                          MatrixView<const float> pitch, int32 begin, int32 end,
                          Rng *rng) {
  Matrix<float> log_pitch(pitch.rows, 1);
  std::vector<double> weights_before{0}, sums_before{0};
  for (int32 t = 0; t < pitch.rows; ++t) {
    if (pitch.cols != 2 || !(pitch(t, 1) > 0))
      KALDI_ERR << "This is not the output of compute-kaldi-pitch-feats, which "
                   "has two columns.";
    log_pitch(t, 0) = std::log(pitch(t, 1));
    const double weight = ProbabilityOfVoicing(pitch(t, 0));
    weights_before.push_back(weights_before.back() + weight);
    sums_before.push_back(sums_before.back() + weight * log_pitch(t, 0));
  }
  const Matrix<float> deltas =
      ComputeDeltas({1, options.delta_window}, log_pitch);
  Matrix<float> result(end - begin, options.Dim());
  float noise = 0;
  for (int32 row = begin; row < end; ++row) {
    const int32 t = std::max(row, 0);
    if (row == begin || t > 0)
      noise = options.delta_pitch_noise_stddev * rng->Gauss();
    float *out = result.RowData(row - begin);
    const int32 first = t - std::min(t, options.normalization_left_context),
                stop = t + 1 +
                       std::min(pitch.rows - t - 1,
                                options.normalization_right_context);
    const auto average =
        static_cast<float>((sums_before[stop] - sums_before[first]) /
                           (weights_before[stop] - weights_before[first]));
    if (options.add_pov_feature)
      *out++ =
          options.pov_scale *
              (std::pow(1.0001f - std::clamp(pitch(t, 0), -1.0f, 1.0f), 0.15f) -
               1) +
          options.pov_offset;
    if (options.add_normalized_log_pitch)
      *out++ = options.pitch_scale * (log_pitch(t, 0) - average);
    if (options.add_delta_pitch)
      *out++ = options.delta_pitch_scale * (deltas(t, 1) + noise);
    if (options.add_raw_log_pitch) *out = log_pitch(t, 0);
  }
  return result;
}

}  // namespace

// Gives out each frame once, from the best path of that moment.
class OnlinePitch {
 public:
  explicit OnlinePitch(const PitchConfig &config)
      : config_(config), tracker_(config.tracking) {}

  void Accept(Span<const float> samples, bool last, FrameQueue *out) {
    const PitchOptions &options = config_.tracking;
    if (options.frames_per_chunk == 0) return AcceptPiece(samples, last, out);
    const auto piece = static_cast<size_t>(
        std::max(1.0, 1e-3 * options.frames_per_chunk * options.frame_shift_ms *
                              options.samp_freq +
                          1e-6));
    for (const float sample : samples) {
      pending_.push_back(sample);
      if (pending_.size() < piece) continue;
      AcceptPiece(pending_, false, out);
      pending_.clear();
    }
    if (last) AcceptPiece(pending_, true, out);
  }

 private:
  void AcceptPiece(Span<const float> samples, bool last, FrameQueue *out) {
    tracker_.Accept(samples, last);
    if (!last && !config_.tracking.simulate_first_pass_online) return;
    const int64 num_tracked = tracker_.NumFramesReady();
    const std::optional<ProcessPitchOptions> &options = config_.processing;
    // These count the tracker's frames, so a delay makes them negative at
    // first.
    const int64 begin = out->End() - (options ? options->delay : 0),
                end = num_tracked - (options && !last
                                         ? options->normalization_right_context
                                         : 0);
    if (num_tracked == 0 || end <= begin) return;
    const int64 context = options
                              ? std::max(options->normalization_left_context,
                                         options->delta_window)
                              : 0,
                first = std::max<int64>(0, begin - context);
    const Matrix<float> path = tracker_.BestPath(first, num_tracked);
    out->Append(options ? ProcessRows(*options, path,
                                      static_cast<int32>(begin - first),
                                      static_cast<int32>(end - first), &rng_)
                        : path);
    tracker_.Release(end - context);
  }

  const PitchConfig config_;
  PitchTracker tracker_;
  std::vector<float> pending_;
  Rng rng_;
};

Matrix<float> ComputePitch(const PitchConfig &config,
                           Span<const float> samples) {
  FrameQueue frames(config.Dim());
  OnlinePitch(config).Accept(samples, true, &frames);
  return frames.End() == 0 ? Matrix<float>()
                           : Matrix<float>(frames.Frames(0, frames.End()));
}

Matrix<float> ProcessPitch(const ProcessPitchOptions &options,
                           MatrixView<const float> pitch, Rng *rng) {
  if (pitch.rows == 0) return {};
  return ProcessRows(options, pitch, -options.delay, pitch.rows, rng);
}

PitchAppender::PitchAppender(const PitchConfig &config, int32 other_dim,
                             Pieces pieces)
    : config_(config), other_frames_(other_dim), pitch_frames_(config.Dim()) {
  constexpr int32 kUsualPiece = 10;
  int32 &piece = config_.tracking.frames_per_chunk;
  piece = pieces == kPiecesAsGiven ? 0 : piece > 0 ? piece : kUsualPiece;
  config_.tracking.simulate_first_pass_online = true;
}

PitchAppender::~PitchAppender() = default;

Matrix<float> PitchAppender::Accept(float samp_freq, Span<const float> samples,
                                    MatrixView<const float> others, bool last) {
  if (!pitch_) {
    config_.tracking.samp_freq = samp_freq;
    pitch_ = std::make_unique<OnlinePitch>(config_);
  }
  pitch_->Accept(samples, last, &pitch_frames_);
  other_frames_.Append(others);
  const int32 count =
      std::min(other_frames_.End(), pitch_frames_.End()) - num_done_;
  Matrix<float> frames = PasteFrames({other_frames_.Frames(num_done_, count),
                                      pitch_frames_.Frames(num_done_, count)});
  num_done_ += count;
  other_frames_.Release(num_done_);
  pitch_frames_.Release(num_done_);
  return frames;
}

}  // namespace cortado
}  // namespace kaldi
