// NnetStream for many streams at once, with their histories on the device.
//
// Every product has one shape whatever the size of the batch, so a stream's
// scores do not depend on the others, even by rounding.

#pragma once

#include <memory>

#include "device/device-buffer.h"
#include "nnet3plan/nnet-forward.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// One thread at a time.
class BatchedNnetStream {
 public:
  // What a stream carries between chunks. It must not outlive the network.
  class Channel {
   public:
    int64 NumChunksDone() const { return chunks_done_; }

   private:
    friend class BatchedNnetStream;
    int64 chunks_done_ = 0;
    DeviceBuffer<float> histories_;
  };
  // One chunk of one stream.
  struct Step {
    Channel *channel;
    int32 first_feature_row;  // of its NextInputFrames()
    int32 ivector_row;
    int32 first_output_row;
    int32 num_outputs;
  };
  struct FrameRange {
    int64 begin;
    int64 end;

    int32 Count() const { return static_cast<int32>(end - begin); }
  };

  // As for NnetStream.
  BatchedNnetStream(const Stream &stream, const Nnet &nnet,
                    const NnetForwardOptions &options, int32 frames_per_chunk,
                    int32 extra_left_context_initial);
  ~BatchedNnetStream();

  int32 OutputDim() const;
  int32 FramesPerChunk() const;
  int32 RightContext() const;
  // As for NnetStream.
  FrameRange NextInputFrames(const Channel &channel) const;

  // Queues the work. The matrices are in the stream's memory.
  void Compute(MatrixView<const float> features,
               MatrixView<const float> ivectors, Span<const Step> steps,
               MatrixView<float> output);

 private:
  struct State;
  void ComputeTile(MatrixView<const float> features,
                   MatrixView<const float> ivectors, Span<const Step> steps,
                   MatrixView<float> output);

  std::unique_ptr<State> state_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
