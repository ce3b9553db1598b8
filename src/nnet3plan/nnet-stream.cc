#include "nnet3plan/nnet-stream.h"

#include "cudamatrix/device-matrix.h"
#include "nnet3plan/chunk-options.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void NnetStreamOptions::Register(OptionsItf *options) {
  options->Register("frame-subsampling-factor", &frame_subsampling_factor,
                    "Input frames for each output frame; 3 for chain models");
  options->Register("frames-per-chunk", &frames_per_chunk,
                    "Input frames that the network takes at a time");
  options->Register(
      "extra-left-context-initial", &extra_left_context_initial,
      "Frames before the start, beyond those that the network needs");
  RegisterIgnoredComputationOptions(options);
}

NnetStream::NnetStream(const Stream &stream, const Nnet &nnet,
                       const NnetForwardOptions &options,
                       int32 frames_per_chunk, int32 extra_left_context_initial)
    : stream_(stream),
      subsampling_(options.frame_subsampling_factor),
      network_(stream,
               BatchedNnetStream::UploadAndWait(stream, nnet, options,
                                                frames_per_chunk,
                                                extra_left_context_initial),
               /*tile_size=*/1) {}

NnetStream::FrameRange NnetStream::NextInputFrames(
    const NnetStreamState &state) const {
  const auto [begin, end] = network_.NextInputFrames(state.channel_);
  return {static_cast<int32>(begin), static_cast<int32>(end)};
}

Matrix<float> NnetStream::NextChunkToHost(MatrixView<const float> frames,
                                          Span<const float> ivector,
                                          NnetStreamState *state) {
  constexpr const char *kOwner = "network chunk";
  KALDI_ASSERT(frames.rows ==
               network_.NextInputFrames(state->channel_).Count());
  const DeviceMatrix features(stream_, frames, kOwner);
  const DeviceMatrix ivectors(
      stream_, {ivector.data, 1, static_cast<int32>(ivector.size)}, kOwner);
  const DeviceMatrix output(stream_, FramesPerChunk() / subsampling_,
                            OutputDim(), kOwner);
  const BatchedNnetStream::Step step = {&state->channel_, 0, 0, 0,
                                        output.NumRows()};
  network_.Compute(features, ivectors, {&step, 1}, output);
  return ToHost(stream_, output);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
