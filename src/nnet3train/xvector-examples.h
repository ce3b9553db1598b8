// Examples for a network that tells speakers apart: a chunk of frames from time
// 0 on, and its speaker as the target at time 0.

#pragma once

#include <map>

#include "nnet3train/nnet-example.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct SpeakerChunk {
  int32 archive, first_frame, num_frames, speaker;
};

// The chunks of each utterance, from lines of
//   utterance archive any-number first-frame num-frames speaker
// Throws, naming the line, if a number is out of range.
std::map<std::string, std::vector<SpeakerChunk>> ReadSpeakerChunks(
    const std::string &rxfilename, int32 num_archives, int32 num_speakers);

// A chunk that reaches beyond the features moves back; it must not be longer.
NnetExample XvectorExample(MatrixView<const float> feats,
                           const SpeakerChunk &chunk, int32 num_speakers,
                           bool compress);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
