// How an utterance is cut into chunks for a network.

#pragma once

#include "nnet3plan/nnet-forward.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct NnetChunkOptions {
  int32 frame_subsampling_factor = 1;
  int32 frames_per_chunk = 50;
  int32 extra_left_context = 0;
  int32 extra_right_context = 0;
  int32 extra_left_context_initial = -1;
  int32 extra_right_context_final = -1;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
  int32 NumOutputs(int32 num_frames) const {
    return DivideRoundingUp(num_frames, frame_subsampling_factor);
  }
  ExtraContext ExtraContextOf(bool is_first, bool is_last) const;
};

// Kaldi's compiler flags, for programs that never train.
void RegisterIgnoredComputationOptions(OptionsItf *options);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
