#include "cudapipeline/host-front-end.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

HostFrontEnd::HostFrontEnd(const RecognizerModels &models,
                           int32 frame_subsampling_factor)
    : info_(models.features),
      features_(info_, models.transitions, frame_subsampling_factor,
                SpeakerState(), PitchAppender::kEvenPieces),
      frames_(info_.FeatureDim()),
      unestimated_(info_.features.dim),
      ivector_(info_.IvectorDim()) {}

void HostFrontEnd::Append(MatrixView<const float> frames) {
  constexpr int32 kMostFrames = 2000000000;
  if (frames.rows > kMostFrames - frames_.End())
    KALDI_ERR << "With features on the CPU a stream has at most " << kMostFrames
              << " frames; start a new one.";
  frames_.Append(frames);
}

void HostFrontEnd::AcceptSamples(Span<const float> samples, bool last) {
  const OnlineFeatures::NewFrames frames =
      features_.Accept(info_.GetSamplingFrequency(), samples, last);
  if (features_.estimator) unestimated_.Append(frames.for_ivectors);
  Append(frames.for_network);
}

void HostFrontEnd::AcceptFeatures(MatrixView<const float> frames,
                                  Span<const float> ivector) {
  if (frames.rows == 0) return;
  if (frames.cols != info_.FeatureDim() ||
      ivector.size != static_cast<size_t>(info_.IvectorDim()))
    KALDI_ERR << "The features and i-vector have dimensions " << frames.cols
              << " and " << ivector.size << "; the model takes "
              << info_.FeatureDim() << " and " << info_.IvectorDim() << ".";
  features_.estimator.reset();
  features_.weighting.reset();
  ivector_ = Vector<float>(ivector);
  Append(frames);
}

void HostFrontEnd::FollowPath(int64 first_frame, const RunningBestPath &path) {
  for (; first_id_frame_ < features_.weighting->FirstRevisedFrame();
       ++first_id_frame_)
    if (!ids_.empty()) ids_.pop_front();
  const int64 end = first_frame + path.NumFrames();
  ids_.resize(std::max<int64>(0, end - first_id_frame_));
  for (int64 t = std::max(first_frame, first_id_frame_); t < end; ++t)
    ids_[t - first_id_frame_] = path.TransitionId(t - first_frame);
}

void HostFrontEnd::UpdateIvector(int32 end) {
  const int32 count = std::min(end, unestimated_.End()) - num_estimated_;
  features_.estimator->AcceptFrames(unestimated_.Frames(num_estimated_, count),
                                    end > unestimated_.End());
  unestimated_.Release(num_estimated_ += count);
  const int32 num_ready =
      std::min(features_.estimator->NumFramesReady(),
               end - info_.ivector_extractor_info.splice_opts.right_context);
  if (num_ready <= 0) return;
  if (features_.weighting) {
    const std::vector<FrameWeightChange> changes =
        features_.weighting->Update({ids_.begin(), ids_.end()}, num_ready);
    features_.estimator->ChangeFrameWeights(changes);
  }
  ivector_ = features_.estimator->Ivector(num_ready - 1);
}

void HostFrontEnd::Compute(int64 begin, MatrixView<float> features,
                           Span<float> ivector) {
  frames_.TakeChunk(static_cast<int32>(begin), features);
  if (features_.estimator)
    UpdateIvector(static_cast<int32>(begin) + features.rows);
  std::copy_n(ivector_.Data(), ivector_.Dim(), ivector.data);
}

}  // namespace cortado
}  // namespace kaldi
