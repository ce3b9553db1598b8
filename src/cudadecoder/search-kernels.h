// The launches of the batched search. All memory is the stream's.

#pragma once

#include "cudadecoder/search-memory.h"
#include "lat/raw-lattice.h"

namespace kaldi {
inline namespace cortado {

namespace search {

// Takes each task as far as it will go, and leaves its progress and the rows
// that remain in it. The tasks themselves may be in pinned memory.
void RunTasks(const Stream &stream, const Launch &launch, Span<Task> tasks);

// Where a finished channel's links are, and where their arcs go.
struct Export {
  const Frame *frames;
  const LinkHead *heads;
  const LinkTail *tails;
  uint32 num_frames;
  uint32 num_links;
  bool reached_final;
  RawLattice::Arc *arcs;
  // If not null, gets the graph's state for each state that an arc enters.
  uint32 *graph_states = nullptr;
};

// Writes an arc for each link, sorted by the frame that it leaves and then by
// graph arc. Final costs come last, as arcs into state 0.
void ExportArcs(const Stream &stream, const SearchGraphView &graph,
                Span<const Export> channels, uint32 most_links);

// The device numbers states as its threads happen to run. This numbers those of
// exported arcs in the order of their first arcs, and turns the arcs into state
// 0 into final costs. `numbers` gets each state's new number.
void NumberStates(const Progress &progress, std::vector<int32> *numbers,
                  RawLattice *lattice);

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
