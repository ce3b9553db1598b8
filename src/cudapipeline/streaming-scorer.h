// From the input of many streams to their scores, one chunk at a time.

#pragma once

#include <memory>
#include <optional>

#include "cudafeat/streaming-front-end.h"
#include "cudapipeline/host-front-end.h"
#include "cudapipeline/online-config.h"
#include "cudapipeline/stream-input.h"
#include "nnet3plan/batched-nnet-stream.h"

namespace kaldi {
inline namespace cortado {

// One thread at a time.
class StreamingScorer {
 public:
  // It must not outlive the scorer.
  class Channel {
   public:
    // Null unless its features are on the CPU.
    HostFrontEnd *OnHost() const { return on_host_.get(); }

   private:
    friend class StreamingScorer;
    std::optional<StreamInput::Kind> kind_;
    float samp_freq_ = 0;
    bool ended_ = false;
    std::optional<Resampler> resampler_;
    StreamingFrontEnd::Channel on_device_;
    std::unique_ptr<HostFrontEnd> on_host_;
    nnet3::BatchedNnetStream::Channel network_;
  };
  struct Step {
    Channel *channel;
    StreamInput *input;
  };

  // `stream` and `models` must outlive this object.
  StreamingScorer(const Stream &stream, MatmulPrecision precision,
                  const RecognizerModels &models,
                  const OnlinePipelineConfig &config);

  int32 FramesPerChunk() const { return network_.FramesPerChunk(); }
  int32 RightContext() const { return network_.RightContext(); }
  int32 SamplesPerChunk() const {
    return FramesPerChunk() * models_.features.features.framing.shift;
  }

  // Takes from the front of `input` no more than the next chunk needs. False if
  // all of it is not enough. Throws if it is faulty.
  bool Feed(Channel *channel, StreamInput *input) const;
  // Queues a chunk for each channel whose Feed() was true. The scores are in
  // the stream's memory, and valid until the next call.
  std::vector<MatrixView<const float>> Score(Span<const Step> steps);

 private:
  void Start(Channel *channel, const StreamInput &input) const;
  void TakeSlice(Channel *channel, StreamInput *input) const;
  int64 NumFramesReady(const Channel &channel) const;
  // Of the next chunk; 0 if it must wait, or there is none.
  int32 NumOutputsReady(const Channel &channel) const;
  // `channels` has those with features on the device first.
  void ComputeInputs(const std::vector<Channel *> &channels,
                     MatrixView<float> features, MatrixView<float> ivectors);

  const Stream &stream_;
  const RecognizerModels &models_;
  const int32 subsampling_;
  nnet3::BatchedNnetStream network_;
  std::optional<StreamingFrontEnd> front_end_;
  DeviceBuffer<float> scores_;
};

}  // namespace cortado
}  // namespace kaldi
