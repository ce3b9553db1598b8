#pragma once

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// Which row of a matrix holds each frame of each sequence.
struct RowOrder {
  int32 sequence_step;
  int32 frame_step;

  static RowOrder ByFrame(int32 num_sequences) { return {1, num_sequences}; }
  static RowOrder BySequence(int32 num_frames) { return {num_frames, 1}; }
  KALDI_HD int32 Row(int32 sequence, int32 frame) const {
    return sequence * sequence_step + frame * frame_step;
  }
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
