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
  using Network = std::shared_ptr<const nnet3::BatchedNnetStream::Model>;

  // It may pass between scorers that share a Network.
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

  // `stream` must outlive the result.
  static Network UploadAndWait(const Stream &stream, MatmulPrecision precision,
                               const RecognizerModels &models,
                               const OnlinePipelineConfig &config);

  // `stream` and `models` must outlive this object. Its steps are sized for a
  // device of the kind `sized_for`.
  StreamingScorer(const Stream &stream, const Network &network,
                  const RecognizerModels &models,
                  const OnlinePipelineConfig &config, DeviceKind sized_for);

  // A multiple of 256.
  size_t ChannelBytes() const { return front_end_bytes_ + network_bytes_; }
  // `memory` has so many bytes, and outlives the channel.
  Channel NewChannel(char *memory) const;
  int32 MostInAStep() const { return most_in_a_step_; }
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
  // Queues the network's inputs for the largest step that there can be, which
  // shows how much short-lived memory Score() needs. `memory` has room for that
  // many channels.
  void RehearseLargestStep(char *memory);
  void WarmUp() { network_.WarmUp(); }

 private:
  void Start(Channel *channel, const StreamInput &input) const;
  void TakeSlice(Channel *channel, StreamInput *input) const;
  int64 NumFramesReady(const Channel &channel) const;
  // Of the next chunk; 0 if it must wait, or there is none.
  int32 NumOutputsReady(const Channel &channel) const;
  struct Inputs {
    DeviceMatrix features, ivectors;
  };
  // `channels` has those with features on the device first.
  Inputs ComputeInputs(const std::vector<Channel *> &channels);
  void ComputeInputsOnHost(Span<Channel *const> channels,
                           MatrixView<float> features,
                           MatrixView<float> ivectors) const;

  const Stream &stream_;
  const RecognizerModels &models_;
  const int32 subsampling_;
  const int32 most_in_a_step_;
  nnet3::BatchedNnetStream network_;
  std::optional<StreamingFrontEnd> front_end_;
  size_t front_end_bytes_ = 0, network_bytes_;
  DeviceBuffer<float> scores_;
};

}  // namespace cortado
}  // namespace kaldi
