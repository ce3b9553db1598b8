#include "ivector/online-ivector.h"

#include <algorithm>
#include <cmath>

namespace kaldi {
inline namespace cortado {

namespace {

// Bounds the memory for Gaussian likelihoods.
constexpr size_t kMaxFramesAtOnce = 512;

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
  const double prior_offset = info_.extractor.PriorOffset();
  const int32 last =
      info_.greedy_ivector_extractor ? NumFramesReady() - 1 : frame;
  for (;;) {
    const int32 next =
        info_.use_most_recent_ivector
            ? last
            : RoundUpToMultiple(num_accumulated_, info_.ivector_period);
    if (next > last || next < num_accumulated_) break;
    AccumulateThrough(next);
    stats_.Refine(prior_offset, info_.max_count, info_.num_cg_iters, &ivector_);
  }
  if (last >= num_accumulated_) AccumulateThrough(last);
  Vector<float> result(ivector_.View());
  result(0) = static_cast<float>(ivector_(0) - prior_offset);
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
  const auto count = static_cast<int32>(weights.size());
  if (count == 0) return;
  Matrix<float> frames = Project(normalized_, first_frame, count);
  const Matrix<float> log_likes = info_.diag_ubm.LogLikelihoods(frames);
  std::vector<std::vector<GaussianPosterior>> posteriors(count);
  for (int32 t = 0; t < count; ++t) {
    const float weight = weights[t];
    if (weight == 0) continue;
    // The floor applies to posteriors after weighting.
    const float min_post = std::min(0.99f, info_.min_post / std::abs(weight));
    ubm_log_like_ +=
        weight * SelectGaussians(log_likes.Row(t), info_.num_gselect, min_post,
                                 &posteriors[t]);
    total_weight_ += weight;
    for (GaussianPosterior &entry : posteriors[t])
      entry.posterior *= info_.posterior_scale * weight;
  }
  if (!info_.online_cmvn_iextractor) frames = Project(raw_, first_frame, count);
  stats_.Add(info_.extractor, frames, posteriors);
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
