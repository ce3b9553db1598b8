// What a thread block has at hand while it searches a channel.

#pragma once

#include "cudadecoder/search-memory.h"
#include "cudadecoder/thread-block.h"

namespace kaldi {
inline namespace cortado {

namespace search {

// In shared memory on the GPU. The task changes only inside block::Alone().
struct Workspace {
  static constexpr uint32 kNumBins = 256;

  Task task;
  // In shared memory.
  Slot *fast_slots;
  uint32 num_fast_slots;

  // Changed atomically.
  uint32 best;
  uint32 best_token;
  uint32 num_new_links;
  uint32 num_new_tokens;
  uint32 num_survivors[2];
  uint32 histogram[kNumBins];

  // While selecting the --max-active best: the leading bits of the last one's
  // cost, and its rank among the tokens that share them.
  uint32 cost_prefix;
  uint32 rank;
};

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
