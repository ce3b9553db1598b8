// One stream's network inputs on the CPU, for the set-ups that
// StreamingFrontEnd lacks, and for callers with features of their own.

#pragma once

#include <deque>

#include "cudadecoder/running-best-path.h"
#include "online2/online-features.h"
#include "online2/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

class HostFrontEnd {
 public:
  // `models` must outlive this object.
  HostFrontEnd(const RecognizerModels &models, int32 frame_subsampling_factor);

  // A stream calls only one of these. Samples are at the features' rate.
  void AcceptSamples(Span<const float> samples, bool last);
  void AcceptFeatures(MatrixView<const float> frames,
                      Span<const float> ivector);
  int64 NumFramesReady() const { return frames_.End(); }

  // If so, call FollowPath() after each step of the search.
  bool WeightsSilence() const { return features_.weighting.has_value(); }
  // `first_frame` is where the path begins in the stream.
  void FollowPath(int64 first_frame, const RunningBestPath &path);

  // As a step of StreamingFrontEnd, with `features.rows` frames from `begin`.
  void Compute(int64 begin, MatrixView<float> features, Span<float> ivector);

 private:
  void Append(MatrixView<const float> frames);
  void UpdateIvector(int32 end);

  const OnlineNnet2FeaturePipelineInfo &info_;
  OnlineFeatures features_;
  // The estimator gets frames only as steps reach them, so that its results do
  // not depend on how the audio is divided.
  FrameQueue frames_, unestimated_;
  int32 num_estimated_ = 0;
  Vector<float> ivector_;
  // The best path's transition ids, from the decoder's frame `first_id_frame_`.
  std::deque<int32> ids_;
  int64 first_id_frame_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
