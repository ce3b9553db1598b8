// Cuts utterances into frame-level examples.

#pragma once

#include <functional>

#include "nnet3train/chunk-inputs.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct FrameChunkOptions {
  ExampleGenerationConfig chunks;
  ChunkInputOptions inputs;
  int32 targets_length_tolerance = 2;

  void Register(OptionsItf *options);
};

// Where the targets come from. Both count output frames.
struct FrameTargetSource {
  // 0 if the utterance has none.
  std::function<int32(const std::string &key)> length;
  // A row for each of a chunk's weights. It may run a little past the end.
  std::function<GeneralMatrix(const std::string &key, int32 first,
                              const std::vector<float> &weights)>
      rows;
};

// Warns of utterances that cannot be used, logs the totals and returns the
// program's exit status.
int WriteFrameExamples(const FrameChunkOptions &options,
                       const std::string &feats_rspecifier,
                       const FrameTargetSource &targets,
                       const std::string &wspecifier);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
