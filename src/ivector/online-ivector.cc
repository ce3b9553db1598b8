#include "ivector/online-ivector.h"

#include <algorithm>
#include <cmath>

namespace kaldi {
inline namespace cortado {

namespace {

// Bounds the memory for projected frames and their posteriors.
constexpr int32 kMaxFramesAtOnce = 2048;
// These keep the Gaussians' likelihoods, and the periods' statistics, in a
// core's cache.
constexpr int32 kFramesScoredAtOnce = 128, kPeriodsAtOnce = 16;

}  // namespace

OnlineIvectorEstimator::OnlineIvectorEstimator(
    const OnlineIvectorExtractionInfo &info,
    const IvectorAdaptationState &speaker)
    : info_(info),
      cmvn_(info.cmvn_opts, info.global_cmvn_stats, speaker.cmvn_stats),
      raw_(info.ExpectedFeatureDim()),
      normalized_(info.ExpectedFeatureDim()),
      stats_(speaker.stats.Dim() > 0
                 ? speaker.stats
                 : IvectorStats(info.extractor.IvectorDim())),
      ivector_(info.extractor.IvectorDim()) {
  ivector_(0) = info.extractor.PriorOffset();
}

void OnlineIvectorEstimator::AcceptFrames(MatrixView<const float> frames,
                                          bool last) {
  Matrix<float> normalized(frames);
  cmvn_.Normalize(normalized);
  normalized_.Append(normalized);
  if (!info_.online_cmvn_iextractor) raw_.Append(frames);
  finished_ = last;
}

int32 OnlineIvectorEstimator::NumFramesReady() const {
  return std::max(
      0, normalized_.End() - (finished_ ? 0 : info_.splice_opts.right_context));
}

void OnlineIvectorEstimator::UseFrameWeights(int32 max_age) {
  KALDI_ASSERT(num_accumulated_ == 0);
  weighted_ = true;
  max_weight_age_ = max_age;
}

void OnlineIvectorEstimator::ChangeFrameWeights(
    Span<const FrameWeightChange> changes) {
  KALDI_ASSERT(weighted_);
  for (const auto [frame, change] : changes) {
    KALDI_ASSERT(frame >= std::max(0, num_accumulated_ - max_weight_age_));
    pending_weights_[frame] += change;
  }
}

Vector<float> OnlineIvectorEstimator::Ivector(int32 frame) {
  KALDI_ASSERT(frame >= 0 && frame < NumFramesReady());
  const int32 last =
      info_.greedy_ivector_extractor ? NumFramesReady() - 1 : frame;
  for (;;) {
    const int32 next =
        info_.use_most_recent_ivector
            ? last
            : RoundUpToMultiple(num_accumulated_, info_.ivector_period);
    if (next > last || next < num_accumulated_) break;
    AccumulateThrough(next);
    Refine();
  }
  if (last >= num_accumulated_) AccumulateThrough(last);
  return Estimate();
}

Matrix<float> OnlineIvectorEstimator::IvectorsAtEach(int32 step) {
  KALDI_ASSERT(num_accumulated_ == 0);
  Matrix<float> ivectors(DivideRoundingUp(NumFramesReady(), step),
                         stats_.Dim());
  const auto put = [&](int32 row, const Vector<float> &ivector) {
    std::copy_n(ivector.Data(), ivector.Dim(), ivectors.RowData(row));
  };
  const int32 at_once = std::min(kPeriodsAtOnce, kMaxFramesAtOnce / step);
  if (weighted_ || info_.greedy_ivector_extractor ||
      step != info_.ivector_period || at_once == 0) {
    for (int32 row = 0; row < ivectors.NumRows(); ++row)
      put(row, Ivector(row * step));
    return ivectors;
  }
  for (int32 row = 0; row < ivectors.NumRows();) {
    std::vector<int32> ends(std::min(at_once, ivectors.NumRows() - row));
    for (int32 i = 0; i < static_cast<int32>(ends.size()); ++i)
      ends[i] = (row + i) * step + 1 - num_accumulated_;
    const auto [frames, posteriors] =
        Weigh(num_accumulated_, std::vector<float>(ends.back(), 1));
    num_accumulated_ += ends.back();
    for (const IvectorStats &period :
         IvectorStats::OfStretches(info_.extractor, frames, posteriors, ends)) {
      stats_.Add(period);
      Refine();
      put(row++, Estimate());
    }
  }
  return ivectors;
}

void OnlineIvectorEstimator::Refine() {
  stats_.Refine(info_.extractor.PriorOffset(), info_.max_count,
                info_.num_cg_iters, &ivector_);
}

Vector<float> OnlineIvectorEstimator::Estimate() const {
  Vector<float> result(ivector_.View());
  result(0) = static_cast<float>(ivector_(0) - info_.extractor.PriorOffset());
  return result;
}

void OnlineIvectorEstimator::AccumulateThrough(int32 frame) {
  // Consecutive frames go together.
  std::vector<float> weights;
  int32 first = 0;
  const auto add = [&](int32 t, float weight) {
    if (t != first + static_cast<int32>(weights.size()) ||
        weights.size() == kMaxFramesAtOnce) {
      Accumulate(first, weights);
      weights.clear();
      first = t;
    }
    weights.push_back(weight);
  };
  if (weighted_) {
    const auto end = pending_weights_.upper_bound(frame);
    for (auto entry = pending_weights_.begin(); entry != end; ++entry)
      add(entry->first, entry->second);
    pending_weights_.erase(pending_weights_.begin(), end);
  } else {
    for (int32 t = num_accumulated_; t <= frame; ++t) add(t, 1);
  }
  Accumulate(first, weights);
  num_accumulated_ = frame + 1;

  const int32 first_needed =
      num_accumulated_ - max_weight_age_ - info_.splice_opts.left_context;
  normalized_.Release(first_needed);
  raw_.Release(first_needed);
}

Matrix<float> OnlineIvectorEstimator::Project(const FrameQueue &queue,
                                              int32 first, int32 count) const {
  const MatrixView<const float> held =
      queue.Frames(queue.First(), queue.End() - queue.First());
  return TransformFrames(
      info_.lda_mat,
      SpliceFrames(info_.splice_opts, held, first - queue.First(), count));
}

void OnlineIvectorEstimator::Accumulate(int32 first_frame,
                                        const std::vector<float> &weights) {
  if (weights.empty()) return;
  const auto [frames, posteriors] = Weigh(first_frame, weights);
  stats_.Add(info_.extractor, frames, posteriors);
}

OnlineIvectorEstimator::WeighedFrames OnlineIvectorEstimator::Weigh(
    int32 first_frame, const std::vector<float> &weights) {
  const auto count = static_cast<int32>(weights.size());
  Matrix<float> frames = Project(normalized_, first_frame, count), log_likes;
  std::vector<std::vector<GaussianPosterior>> posteriors(count);
  for (int32 t = 0; t < count; ++t) {
    if (t % kFramesScoredAtOnce == 0)
      log_likes = info_.diag_ubm.LogLikelihoods(
          frames.View().RowRange(t, std::min(kFramesScoredAtOnce, count - t)));
    const float weight = weights[t];
    if (weight == 0) continue;
    // The floor applies to posteriors after weighting.
    const float min_post = std::min(0.99f, info_.min_post / std::abs(weight));
    ubm_log_like_ +=
        weight * SelectGaussians(log_likes.Row(t % kFramesScoredAtOnce),
                                 info_.num_gselect, min_post, &posteriors[t]);
    total_weight_ += weight;
    for (GaussianPosterior &entry : posteriors[t])
      entry.posterior *= info_.posterior_scale * weight;
  }
  if (!info_.online_cmvn_iextractor) frames = Project(raw_, first_frame, count);
  return {std::move(frames), std::move(posteriors)};
}

IvectorAdaptationState OnlineIvectorEstimator::AdaptationState() const {
  IvectorAdaptationState state{cmvn_.UpdatedSpeakerStats(), stats_};
  const double max_frames = info_.max_remembered_frames;
  const double cmvn_frames = state.cmvn_stats(0, info_.ExpectedFeatureDim());
  if (cmvn_frames > max_frames)
    state.cmvn_stats.Scale(max_frames / cmvn_frames);
  const double max_count = max_frames * info_.posterior_scale;
  if (stats_.Count() > max_count) state.stats.Scale(max_count / stats_.Count());
  return state;
}

IvectorDiagnostics OnlineIvectorEstimator::Diagnostics() const {
  return {total_weight_ != 0 ? ubm_log_like_ / total_weight_ : 0,
          stats_.ObjectiveGain(info_.extractor.PriorOffset(), info_.max_count,
                               ivector_)};
}

}  // namespace cortado
}  // namespace kaldi
