// Drops the links that can be on no path within the lattice beam.
//
// A token's extra cost is how much worse the best path through it is than the
// best path into the newest token that it leads to. Later frames can only raise
// it, so whenever and however often a channel is pruned, the lattice at the end
// is the same.

#pragma once

#include "cudadecoder/search-workspace.h"

namespace kaldi {
inline namespace cortado {

namespace search {

// Frames that far behind the newest at a pruning have little more to lose.
constexpr int32 kUnsettledFrames = 32;

// Sweeps from the newest frame back, numbering the surviving tokens afresh and
// collecting their links at the far end of the channel's memory; then moves the
// links back. It is used once, by the whole thread block.
//
// A finished channel is swept whole, and its tokens are numbered across frames:
// they are then the states of the lattice, with state 0 beyond the final costs.
class LinkPruning {
 public:
  KALDI_BLOCK_FUNCTION LinkPruning(const Launch &launch, Workspace &work)
      : launch_(launch),
        work_(work),
        task_(work.task),
        finished_(work.task.progress.finished) {}

  KALDI_BLOCK_FUNCTION void Run() {
    const Progress &progress = task_.progress;
    const int32 newest = static_cast<int32>(progress.num_frames) - 1;
    const int32 unsettled =
        static_cast<int32>(progress.frames_at_last_pruning) - kUnsettledFrames;
    const int32 oldest = finished_ ? 0 : unsettled > 1 ? unsettled : 1;
    const uint32 destination = task_.frames[oldest].first_link;

    Slot *marks = MarksOf(newest, progress.num_tokens);
    block::ForEach(0, progress.num_tokens, [&](uint32 i) {
      marks[i] = {i, block::ToOrdered(0.0f)};
    });
    block::Alone([&] {
      work_.num_new_links = 0;
      work_.num_survivors[0] = work_.num_survivors[1] = progress.num_tokens;
    });
    uint32 end = progress.num_links;
    for (int32 t = newest; t >= oldest; --t) {
      const Frame frame = task_.frames[t];
      marks = SweepFrame(t, frame, end, marks);
      end = frame.first_link;
    }
    MoveBack(oldest, destination);
    block::Alone([&] {
      task_.progress.num_links = destination + work_.num_new_links;
      task_.progress.frames_at_last_pruning = progress.num_frames;
      if (!finished_) return;
      task_.progress.num_lattice_states = work_.num_survivors[0];
      task_.progress.lattice_start = marks[0].key;
    });
  }

 private:
  // Two frames are in use at a time.
  KALDI_BLOCK_FUNCTION Slot *MarksOf(int32 t, uint32 num_tokens) const {
    const uint32 half = work_.num_fast_slots / 2;
#ifndef __CUDA_ARCH__
    KALDI_ASSERT(num_tokens <= task_.tables.token_capacity);
#endif
    return num_tokens <= half
               ? work_.fast_slots + t % 2 * half
               : task_.tables.slots + t % 2 * task_.tables.token_capacity;
  }
  KALDI_BLOCK_FUNCTION uint32 *SurvivorsOf(int32 t) const {
    return &work_.num_survivors[finished_ ? 0 : t % 2];
  }

  // Of the best path through the link; beyond any beam if the link is dead.
  static KALDI_BLOCK_FUNCTION float ExtraCost(LinkHead head,
                                              const Slot *marks) {
    return head.to == kNone
               ? block::FromOrdered(block::kOrderedInfinity)
               : block::FromOrdered(block::Peek(marks[head.to].cost)) +
                     head.slack;
  }

  // Numbers the token if this is its first way on. True if its cost fell.
  KALDI_BLOCK_FUNCTION bool Relax(int32 t, Slot *mark, float extra_cost) {
    const uint32 ordered = block::ToOrdered(extra_cost);
    const uint32 old = block::Lower(&mark->cost, ordered);
    if (old == block::kOrderedInfinity)
      mark->key = block::Increment(SurvivorsOf(t));
    return ordered < old;
  }

  KALDI_BLOCK_FUNCTION void Keep(LinkHead head, LinkTail tail) {
    const uint32 i =
        task_.link_capacity - 1 - block::Increment(&work_.num_new_links);
    task_.heads[i] = head;
    task_.tails[i] = tail;
  }

  // `marks` has what the links into frame t + 1 tell of frame t's tokens.
  // Returns the same for frame t - 1, or frame 0's own.
  KALDI_BLOCK_FUNCTION Slot *SweepFrame(int32 t, Frame frame, uint32 end,
                                        Slot *marks) {
    const uint32 num_earlier = t > 0 ? task_.frames[t - 1].num_tokens : 0;
    Slot *earlier = t > 0 ? MarksOf(t - 1, num_earlier) : marks;
    block::ForEach(0, num_earlier, [&](uint32 i) {
      earlier[i] = {kNone, block::kOrderedInfinity};
    });
    if (!finished_ && block::Rank() == 0) *SurvivorsOf(t - 1) = 0;
    SettleEpsilonLinks(t, frame.first_epsilon_link, end, marks);

    // Only now are all of this frame's tokens numbered.
    block::ForEach(first_kept_emitting_, end_kept_emitting_, [&](uint32 i) {
      task_.tails[i].from = marks[task_.tails[i].from].key;
    });
    block::ForEach(frame.first_epsilon_link, end, [&](uint32 i) {
      const LinkHead head = task_.heads[i];
      if (!(ExtraCost(head, marks) <= launch_.lattice_beam)) return;
      LinkTail tail = task_.tails[i];
      tail.from = marks[tail.from].key;
      Keep({marks[head.to].key, head.slack}, tail);
    });
    end_kept_emitting_ =
        task_.link_capacity - block::Agree(work_.num_new_links);
    if (!finished_) frame.num_tokens = *SurvivorsOf(t);

    block::ForEach(frame.first_link, frame.first_epsilon_link, [&](uint32 i) {
      const LinkHead head = task_.heads[i];
      const float extra_cost = ExtraCost(head, marks);
      if (!(extra_cost <= launch_.lattice_beam)) return;
      const LinkTail tail = task_.tails[i];
      Relax(t - 1, &earlier[tail.from], extra_cost);
      Keep({marks[head.to].key, head.slack}, tail);
    });
    first_kept_emitting_ =
        task_.link_capacity - block::Agree(work_.num_new_links);
    if (block::Rank() == 0)
      task_.frames[t] = {first_kept_emitting_, end_kept_emitting_,
                         frame.num_tokens};
    return earlier;
  }

  KALDI_BLOCK_FUNCTION void SettleEpsilonLinks(int32 t, uint32 first,
                                               uint32 end, Slot *marks) {
    bool changed;
    do {
      changed = false;
      block::ForEach(first, end, [&](uint32 i) {
        const float extra_cost = ExtraCost(task_.heads[i], marks);
        if (extra_cost <= launch_.lattice_beam)
          changed |= Relax(t, &marks[task_.tails[i].from], extra_cost);
      });
    } while (block::Any(changed));
  }

  KALDI_BLOCK_FUNCTION void MoveBack(uint32 oldest, uint32 destination) {
    block::Sync();
    const uint32 distance = first_kept_emitting_ - destination;
    block::ForEach(oldest, task_.progress.num_frames, [&](uint32 t) {
      task_.frames[t].first_link -= distance;
      task_.frames[t].first_epsilon_link -= distance;
    });
    // Pieces no longer than the distance cannot overlap their new place.
    for (uint32 first = first_kept_emitting_; first < task_.link_capacity;
         first += distance) {
      const uint32 left = task_.link_capacity - first;
      block::ForEach(first, first + (left < distance ? left : distance),
                     [&](uint32 i) {
                       task_.heads[i - distance] = task_.heads[i];
                       task_.tails[i - distance] = task_.tails[i];
                     });
      block::Sync();
    }
  }

  const Launch &launch_;
  Workspace &work_;
  Task &task_;
  const bool finished_;
  // The links kept into the frame last swept. They leave tokens whose new
  // numbers are not yet known.
  uint32 first_kept_emitting_ = 0;
  uint32 end_kept_emitting_ = 0;
};

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
