#pragma once

#include <string_view>

#include "feat/audio-container.h"

namespace kaldi {
inline namespace cortado {

// Decodes a whole file with libsndfile: to integers if its samples have at most
// 16 bits, else to floats. Throws if it is unknown, damaged or cut short.
InterleavedAudio DecodeAudio(std::string_view file);

}  // namespace cortado
}  // namespace kaldi
