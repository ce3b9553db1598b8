// A network's inputs for a batch of whole utterances, on the CPU or the GPU.

#pragma once

#include <memory>

#include "cudafeat/frame-batch.h"
#include "device/stream.h"
#include "ivector/online-feature-config.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// Each utterance is its own speaker, and its results do not depend on the rest
// of the batch. One thread at a time.
class BatchedFrontEnd {
 public:
  // Uploads the models. Both arguments must outlive this object.
  BatchedFrontEnd(const OnlineNnet2FeaturePipelineInfo &info,
                  const Stream &stream);
  ~BatchedFrontEnd();

  int32 FeatureDim() const { return info_.FeatureDim(); }
  // 0 without i-vectors.
  int32 IvectorDim() const { return info_.IvectorDim(); }
  // May be 0. Any thread may call this.
  int32 NumFrames(int64 num_samples) const {
    return static_cast<int32>(info_.features.framing.NumFrames(num_samples));
  }

  // Queues the work on the stream. `samples` and the outputs are in device
  // memory; the two lists are on the host and may be reused on return.
  //
  // The audio is at info.GetSamplingFrequency(): see
  // FeatureSpec::NeedsResampling() and feat/resample.h. `features` gets the
  // utterances' frames one after another, and `ivectors` a row for each
  // request. Requests are sorted by utterance and then frame.
  void Compute(Span<const int16> samples, Span<const WaveformExtent> utterances,
               Span<const IvectorRequest> requests, MatrixView<float> features,
               MatrixView<float> ivectors);
  void Compute(Span<const float> samples, Span<const WaveformExtent> utterances,
               Span<const IvectorRequest> requests, MatrixView<float> features,
               MatrixView<float> ivectors);

 private:
  struct Stages;
  const OnlineNnet2FeaturePipelineInfo &info_;
  std::unique_ptr<Stages> stages_;
};

}  // namespace cortado
}  // namespace kaldi
