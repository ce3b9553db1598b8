#include "cudapipeline/host-front-end.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

HostFrontEnd::HostFrontEnd(const RecognizerModels &models,
                           int32 frame_subsampling_factor)
    : info_(models.features),
      computer_(info_.features),
      frames_(info_.FeatureDim()),
      unestimated_(info_.features.dim),
      ivector_(info_.IvectorDim()) {
  if (info_.pitch) pitch_.emplace(*info_.pitch, info_.features.dim);
  if (info_.use_cmvn) cmvn_.emplace(info_.cmvn_opts, info_.global_cmvn_stats);
  if (!info_.use_ivectors) return;
  estimator_.emplace(info_.ivector_extractor_info, IvectorAdaptationState());
  if (!info_.silence_weighting_config.Active()) return;
  weighting_.emplace(models.transitions, info_.silence_weighting_config,
                     frame_subsampling_factor);
  estimator_->UseFrameWeights(weighting_->MaxAge());
}

void HostFrontEnd::Append(MatrixView<const float> frames) {
  constexpr int32 kMostFrames = 2000000000;
  if (frames.rows > kMostFrames - frames_.End())
    KALDI_ERR << "With features on the CPU a stream has at most " << kMostFrames
              << " frames; start a new one.";
  frames_.Append(frames);
}

void HostFrontEnd::AcceptSamples(Span<const float> samples, bool last) {
  const float rate = info_.GetSamplingFrequency();
  Matrix<float> frames = computer_.Accept(rate, samples, last);
  if (estimator_) unestimated_.Append(frames);
  if (pitch_) frames = pitch_->Accept(rate, samples, frames, last);
  if (cmvn_) cmvn_->Normalize(frames);
  Append(frames);
}

void HostFrontEnd::AcceptFeatures(MatrixView<const float> frames,
                                  Span<const float> ivector) {
  if (frames.rows == 0) return;
  if (frames.cols != info_.FeatureDim() ||
      ivector.size != static_cast<size_t>(info_.IvectorDim()))
    KALDI_ERR << "The features and i-vector have dimensions " << frames.cols
              << " and " << ivector.size << "; the model takes "
              << info_.FeatureDim() << " and " << info_.IvectorDim() << ".";
  estimator_.reset();
  weighting_.reset();
  ivector_ = Vector<float>(ivector);
  Append(frames);
}

void HostFrontEnd::FollowPath(int64 first_frame, const RunningBestPath &path) {
  for (; first_id_frame_ < weighting_->FirstRevisedFrame(); ++first_id_frame_)
    if (!ids_.empty()) ids_.pop_front();
  const int64 end = first_frame + path.NumFrames();
  ids_.resize(std::max<int64>(0, end - first_id_frame_));
  for (int64 t = std::max(first_frame, first_id_frame_); t < end; ++t)
    ids_[t - first_id_frame_] = path.TransitionId(t - first_frame);
}

void HostFrontEnd::UpdateIvector(int32 end) {
  const int32 count = std::min(end, unestimated_.End()) - num_estimated_;
  estimator_->AcceptFrames(unestimated_.Frames(num_estimated_, count),
                           end > unestimated_.End());
  unestimated_.Release(num_estimated_ += count);
  const int32 num_ready =
      std::min(estimator_->NumFramesReady(),
               end - info_.ivector_extractor_info.splice_opts.right_context);
  if (num_ready <= 0) return;
  if (weighting_) {
    const std::vector<FrameWeightChange> changes =
        weighting_->Update({ids_.begin(), ids_.end()}, num_ready);
    estimator_->ChangeFrameWeights(changes);
  }
  ivector_ = estimator_->Ivector(num_ready - 1);
}

void HostFrontEnd::Compute(int64 begin, MatrixView<float> features,
                           Span<float> ivector) {
  frames_.TakeChunk(static_cast<int32>(begin), features);
  if (estimator_) UpdateIvector(static_cast<int32>(begin) + features.rows);
  std::copy_n(ivector_.Data(), ivector_.Dim(), ivector.data);
}

}  // namespace cortado
}  // namespace kaldi
