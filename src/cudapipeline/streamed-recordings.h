// Whole recordings through the streaming decoder, for what only that can do:
// endpoints, and i-vectors that weight silence.

#pragma once

#include <string>
#include <vector>

#include "cudapipeline/recording.h"
#include "cudapipeline/stream-decoder.h"

namespace kaldi {
inline namespace cortado {

// Gives each recording's segments in order. The audio is at the features' rate.
std::vector<std::vector<SearchResult>> DecodeAsStreams(
    Span<const Recording> recordings, StreamDecoder *decoder);

}  // namespace cortado
}  // namespace kaldi
