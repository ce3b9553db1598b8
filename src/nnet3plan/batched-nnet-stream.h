// Runs a trained network over many streams of speech as they arrive. Each
// layer's recent outputs stay on the device from chunk to chunk, so no frame is
// computed twice; the results are those of Kaldi's looped computation.
//
// A stream's scores do not depend on the others, even by rounding: streams run
// in tiles, which have one size unless the network rounds alike in any.

#pragma once

#include <memory>

#include "device/channel-block.h"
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
    Channel() = default;
    // With ChannelBytes() that the caller keeps for it.
    explicit Channel(char *memory) : histories_(memory) {}
    int64 NumChunksDone() const { return chunks_done_; }

   private:
    friend class BatchedNnetStream;
    int64 chunks_done_ = 0;
    ChannelBlock histories_;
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

  // What objects on any streams of one device may share.
  struct Model;
  // `frames_per_chunk` counts input frames and is rounded up to suit the
  // network and the subsampling. `stream` must outlive the result.
  static std::shared_ptr<const Model> UploadAndWait(
      const Stream &stream, const Nnet &nnet, const NnetForwardOptions &options,
      int32 frames_per_chunk, int32 extra_left_context_initial);
  static size_t ChannelBytes(const Model &model);
  // The streams in a full tile on such a device.
  static int32 TileSize(const Model &model, DeviceKind kind);

  // Takes all the memory that it will need, but for a few bytes for each step.
  BatchedNnetStream(const Stream &stream, std::shared_ptr<const Model> model,
                    int32 tile_size);
  ~BatchedNnetStream();

  int32 OutputDim() const;
  int32 FramesPerChunk() const;
  int32 RightContext() const;
  // Input frames `begin` to `end - 1` are the new ones that a chunk needs. The
  // first chunk's begin before frame 0; the caller repeats the edge frames.
  FrameRange NextInputFrames(const Channel &channel) const;

  // Queues the work. The matrices are in the stream's memory.
  void Compute(MatrixView<const float> features,
               MatrixView<const float> ivectors, Span<const Step> steps,
               MatrixView<float> output);
  // Records every graph that Compute() may replay.
  void WarmUp();

 private:
  struct State;
  void ComputeTile(MatrixView<const float> features,
                   MatrixView<const float> ivectors, Span<const Step> steps,
                   int32 tile, MatrixView<float> output);

  std::unique_ptr<State> state_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
