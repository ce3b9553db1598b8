#pragma once

#include "cudadecoder/streaming-search.h"
#include "cudapipeline/channel-search.h"

namespace kaldi {
inline namespace cortado {

// A StreamingSearch of these arguments, which takes now the workspace for
// `num_chunks` at once.
std::unique_ptr<ChannelSearch> NewStaticSearch(
    const Stream &stream, const SearchGraph &graph,
    const BatchedSearchOptions &options, const ChannelBudget &budget,
    std::vector<bool> is_silence, int32 num_chunks);

}  // namespace cortado
}  // namespace kaldi
