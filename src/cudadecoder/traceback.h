// Following a channel's best path backwards. Ties go to the lower graph state
// and the lower graph arc, so the path does not depend on how threads ran.

#pragma once

#include <functional>

#include "cudadecoder/search-memory.h"

namespace kaldi {
inline namespace cortado {

namespace search {

// From the best token of a channel's newest frame back to its frame 0.
struct Trace {
  Memory memory;
  uint32 num_frames, num_links, num_tokens;
  // Start from the best token that may end here, if any may.
  bool uses_finals;
  // Gets the graph's arcs, the newest first.
  uint32 *arcs;

  uint32 num_arcs = 0;
  uint32 oldest_token = 0;
  // How much worse than the best token is the best that may end here.
  float final_relative_cost = 0;
};

// The most arcs that a path through these many frames can have.
inline size_t MostArcs(const SearchGraphView &graph, uint32 num_frames) {
  return size_t{num_frames} * (graph.num_levels + 1);
}

// All memory is the stream's.
void RunTraces(const Stream &stream, const SearchGraphView &graph,
               Span<Trace> traces);

// In host memory, from `token` of the last frame, for as long as
// visit(graph arc) returns true.
void TraceOnHost(const Memory &memory, uint32 num_frames, uint32 num_links,
                 uint32 token, const std::function<bool(uint32)> &visit);

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
