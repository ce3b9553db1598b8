// What the search keeps on the device, shared by its kernels and the host.
//
// A token is a graph state that is active in a frame. Only the newest frame's
// tokens are stored; the past is a list of links, frame after frame. Links name
// tokens by their number within a frame and costs are relative to each frame's
// best, so nothing overflows or loses precision as a stream goes on.

#pragma once

#include "cudadecoder/search-graph.h"
#include "fstext/word-boosts.h"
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

// Counts of elements.
struct Extent {
  uint32 tokens = 0;
  uint32 frames = 0;
  uint32 links = 0;

  // A multiple of 16.
  KALDI_HD size_t Bytes() const {
    return RoundUpToMultiple<size_t>(
        tokens * sizeof(Token) + links * kLinkBytes + frames * sizeof(Frame),
        16);
  }
  Memory LaidOutAt(char *block) const;
};

enum class Outcome : int32 {
  kOk,
  // The channel is as it was before the frame that did not fit.
  kNeedsLinks,
  kNeedsTokens,
  kNoPath,
  kBadScore,
  // Set by the host.
  kNoMemory,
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
  // Of the frames that stay. Pruning marks each, so the tables must hold them.
  uint32 most_tokens_in_a_frame;
};

// A place in a hash table from states to costs. Pruning uses the same memory
// for each token's new number and extra cost.
struct alignas(8) Slot {
  uint32 key;
  uint32 cost;  // as block::ToOrdered() gives it
};

// A task's working memory.
struct Tables {
  // The most tokens that a frame may have.
  uint32 token_capacity;
  // Twice as many, for frames too large for shared memory.
  Slot *slots;
  // Each token's slot.
  uint32 *token_slots;

  static size_t Bytes(uint32 token_capacity) {
    return RoundUpToMultiple<size_t>(
        token_capacity * (2 * sizeof(Slot) + sizeof(uint32)), 16);
  }
  static Tables LaidOutAt(char *block, uint32 token_capacity) {
    auto *const slots = reinterpret_cast<Slot *>(block);
    return {token_capacity, slots,
            reinterpret_cast<uint32 *>(slots + size_t{2} * token_capacity)};
  }
};

// One channel's part in a launch.
struct Task : Memory {
  uint32 link_capacity = 0;
  Tables tables = {};
  MatrixView<const float> scores =
      {};  // the rows that are still to be searched
  Progress progress = {};
  bool is_last = false;
  // Prunes all frames at the end, and finds those that may leave.
  bool settles = false;
  // With `is_last`: every token counts as final.
  bool ignores_finals = false;
  WordBoostsView boosts = {};
};

// What all tasks of a launch have in common.
struct Launch {
  SearchGraphView graph;
  float beam;
  float lattice_beam;
  float acoustic_scale;
  uint32 max_active;
  uint32 widen_below;
  // A task that is not last settles if it has more, and then lets frames leave
  // until it has no more, or only its tokens.
  size_t most_kept_bytes = SIZE_MAX;
};

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
