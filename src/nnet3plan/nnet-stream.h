// BatchedNnetStream for one chunk at a time, with its inputs and outputs on the
// host.

#pragma once

#include "matrix/kaldi-matrix.h"
#include "nnet3plan/batched-nnet-stream.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct NnetStreamOptions {
  int32 frame_subsampling_factor = 1;
  int32 frames_per_chunk = 24;
  int32 extra_left_context_initial = 0;

  void Register(OptionsItf *options);
};

// What one utterance carries between chunks. Its size is bounded, and it must
// not outlive the network.
class NnetStreamState {
 public:
  int32 NumChunksDone() const {
    return static_cast<int32>(channel_.NumChunksDone());
  }

 private:
  friend class NnetStream;
  BatchedNnetStream::Channel channel_;
};

// Serves any number of utterances, on one thread at a time.
class NnetStream {
 public:
  // As for BatchedNnetStream::UploadAndWait().
  NnetStream(const Stream &stream, const Nnet &nnet,
             const NnetForwardOptions &options, int32 frames_per_chunk,
             int32 extra_left_context_initial = 0);

  int32 OutputDim() const { return network_.OutputDim(); }
  int32 FramesPerChunk() const { return network_.FramesPerChunk(); }

  struct FrameRange {
    int32 begin;
    int32 end;
  };
  // As for BatchedNnetStream.
  FrameRange NextInputFrames(const NnetStreamState &state) const;

  // Takes those frames and the latest i-vector, and returns the next
  // FramesPerChunk() / frame_subsampling_factor outputs.
  Matrix<float> NextChunkToHost(MatrixView<const float> frames,
                                Span<const float> ivector,
                                NnetStreamState *state);

 private:
  const Stream &stream_;
  const int32 subsampling_;
  BatchedNnetStream network_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
