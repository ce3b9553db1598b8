// Runs a trained network over speech as it arrives. Each layer's recent outputs
// are kept from chunk to chunk, so no frame is computed twice; the results are
// those of Kaldi's looped computation.

#pragma once

#include <memory>
#include <vector>

#include "matrix/kaldi-matrix.h"
#include "nnet3plan/nnet-forward.h"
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

// What one utterance carries between chunks. Its size is bounded.
class NnetStreamState {
 public:
  int32 NumChunksDone() const { return chunks_done_; }

 private:
  friend class NnetStream;
  int32 chunks_done_ = 0;
  std::vector<Matrix<float>> histories_;
};

// Serves any number of utterances, on one thread at a time.
class NnetStream {
 public:
  // `frames_per_chunk` counts input frames and is rounded up to suit the
  // network and the subsampling.
  NnetStream(const Stream &stream, const Nnet &nnet,
             const NnetForwardOptions &options, int32 frames_per_chunk,
             int32 extra_left_context_initial = 0);
  ~NnetStream();

  int32 InputDim() const;
  int32 IvectorDim() const;  // 0 if there is no such input
  int32 OutputDim() const;
  int32 FramesPerChunk() const;
  int32 RightContext() const;

  // Input frames `begin` to `end - 1` are the new ones that a chunk needs. The
  // first chunk's begin before frame 0; the caller repeats the edge frames.
  struct FrameRange {
    int32 begin;
    int32 end;
  };
  FrameRange NextInputFrames(const NnetStreamState &state) const;

  // Takes those frames and the latest i-vector, on the host, and returns the
  // next FramesPerChunk() / frame_subsampling_factor outputs.
  Matrix<float> NextChunkToHost(MatrixView<const float> frames,
                                Span<const float> ivector,
                                NnetStreamState *state);

 private:
  struct Plans;
  std::unique_ptr<Plans> plans_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
