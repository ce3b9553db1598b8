// What the search keeps on the device, shared by its kernels and the host.
//
// A token is a graph state that is active in a frame. Only the newest frame's
// tokens are stored; the past is a list of links, frame after frame. Links name
// tokens by their number within a frame and costs are relative to each frame's
// best, so nothing overflows or loses precision as a stream goes on.

#pragma once

#include "cudadecoder/search-graph.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

namespace search {

constexpr uint32 kNone = 0xffffffff;

struct alignas(8) Token {
  uint32 state;
  float cost;
};

// A link is split in two, because pruning reads only the head of most.
struct alignas(8) LinkHead {
  uint32 to;  // kNone if the link is dead
  // How much worse than the best way into that token this one is.
  float slack;
};
struct LinkTail {
  uint32 from;
  uint32 arc;  // beyond the graph's arcs: the final cost of a state
  float acoustic_cost;
};

// Frame 0 is before any audio. A finished channel has one more frame at the
// end, with a single token that the final costs lead to.
struct Frame {
  uint32 first_link;  // of those that come from the frame before
  uint32 first_epsilon_link;
  uint32 num_tokens;
};

// Where a channel's arrays are.
struct Memory {
  Token *tokens;
  Frame *frames;
  LinkHead *heads;
  LinkTail *tails;
};

constexpr size_t kLinkBytes = sizeof(LinkHead) + sizeof(LinkTail);

enum class Outcome : int32 {
  kOk,
  // The channel is as it was before the frame that did not fit.
  kNeedsLinks,
  kNeedsTokens,
  kNoPath,
  kBadScore,
};

// A channel's scalars. All zero at the start.
struct Progress {
  uint32 num_frames;
  uint32 num_links;
  uint32 num_tokens;
  uint32 best_token;
  uint32 frames_at_last_pruning;
  // Pruning needs this much room, so it is always kept free.
  uint32 most_links_in_a_frame;
  // Of the lattice, once `finished`.
  uint32 num_lattice_states;
  uint32 lattice_start;
  bool finished;
  bool reached_final;
  Outcome outcome;
  // After a task that settles: the frames up to this one may leave, with these
  // many links. If they do, it stays behind as frame 0, with no links, and its
  // tokens keep their numbers. 0 for none.
  uint32 last_settled_frame;
  uint32 num_settled_links;
};

// One channel's part in a launch.
struct Task {
  Token *tokens;
  Frame *frames;
  LinkHead *heads;
  LinkTail *tails;
  uint32 link_capacity;
  MatrixView<const float> scores;  // the rows that are still to be searched
  bool is_last;
  Progress progress;
  // Prunes all frames at the end, and finds those that may leave.
  bool settles = false;
  // With `is_last`: every token counts as final.
  bool ignores_finals = false;
};

// A place in a hash table from states to costs. Pruning uses the same memory
// for each token's new number and extra cost.
struct alignas(8) Slot {
  uint32 key;
  uint32 cost;  // as team::ToOrdered() gives it
};

// What all tasks of a launch have in common.
struct Launch {
  SearchGraphView graph;
  float beam;
  float lattice_beam;
  float acoustic_scale;
  uint32 max_active;
  uint32 widen_below;
  uint32 token_capacity;
  // Working memory for each task: twice `token_capacity` slots, for frames too
  // large for shared memory, and `token_capacity` slot numbers.
  Slot *slots;
  uint32 *token_slots;
  // For tasks that settle.
  uint32 most_unsettled_links = kNone;
};

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
