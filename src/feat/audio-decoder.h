#pragma once

#include "feat/audio-container.h"

namespace kaldi {
inline namespace cortado {

// Decodes a whole file with libsndfile: to integers if its samples have at most
// 16 bits, else to floats. Throws if it is unknown, damaged or cut short.
void DecodeAudio(const EncodedAudio &file, const AudioSink &sink);

}  // namespace cortado
}  // namespace kaldi
