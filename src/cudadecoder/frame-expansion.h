// The search's step from one frame to the next.
//
// Which tokens and links a frame gets, and their costs, do not depend on the
// order in which threads run: every cutoff is exact before it is applied. Only
// their numbering does.

#pragma once

#include <cfloat>

#include "cudadecoder/search-workspace.h"

namespace kaldi {
inline namespace cortado {

namespace search {

// Adds one frame to the channel. It is used once, by the whole thread block.
// Unless the outcome is kOk, the channel is unchanged.
class FrameExpansion {
 public:
  KALDI_BLOCK_FUNCTION FrameExpansion(const Launch &launch, Workspace &work)
      : launch_(launch), graph_(launch.graph), work_(work), task_(work.task) {
    const Progress &progress = task_.progress;
    heads_ = task_.heads + progress.num_links;
    tails_ = task_.tails + progress.num_links;
    const uint32 spare = task_.link_capacity - progress.num_links;
    room_ = Min(spare / 2, spare - progress.most_links_in_a_frame);
    beam_ = block::Multiply(
        launch.beam, BeamFactor(progress.num_tokens, launch.widen_below));
    block::Alone([&] {
      work_.best = block::kOrderedInfinity;
      work_.best_token = kNone;
      work_.num_new_links = work_.num_new_tokens = 0;
    });
  }

  // Adds frame 0 to a new channel, or else the frame of the task's first row.
  // `roomy` takes the largest hash table instead of one that will likely do.
  KALDI_BLOCK_FUNCTION Outcome AddFrame(bool roomy) {
    const bool is_start = task_.progress.num_frames == 0;
    if (!is_start && !FollowEmittingArcs()) return Outcome::kBadScore;
    const uint32 num_emitting = block::Agree(work_.num_new_links);
    if (num_emitting > room_) return Outcome::kNeedsLinks;
    if (num_emitting == 0 && !is_start) return Outcome::kNoPath;
    const float cutoff =
        Cutoff(is_start ? 0.0f : block::FromOrdered(work_.best));

    ClearTable(num_emitting, roomy);
    if (is_start)
      block::Alone([&] {
        work_.best = block::ToOrdered(0.0f);
        Insert(graph_.start, 0.0f);
      });
    block::ForEach(0, num_emitting, [&](uint32 i) {
      const LinkHead head = heads_[i];
      heads_[i].to = head.slack <= cutoff ? Insert(head.to, head.slack) : kNone;
    });
    for (int32 level = 0; level < graph_.num_levels; ++level)
      FollowEpsilonArcs(level, cutoff);
    block::Sync();
    if (work_.num_new_tokens >= token_limit_) return Outcome::kNeedsTokens;
    if (work_.num_new_links > room_) return Outcome::kNeedsLinks;

    StoreTokens();
    FinishLinks();
    block::Alone([&] {
      Commit(num_emitting, work_.num_new_tokens);
      if (!is_start)
        task_.scores = task_.scores.RowRange(1, task_.scores.rows - 1);
    });
    return Outcome::kOk;
  }

  // Adds the last frame. If no final state is active, every token counts as
  // one.
  KALDI_BLOCK_FUNCTION Outcome AddFinalCosts() {
    const uint32 num_tokens = task_.progress.num_tokens;
    if (num_tokens > room_) return Outcome::kNeedsLinks;
    block::ForEach(0, num_tokens, [&](uint32 i) {
      const Token token = task_.tokens[i];
      block::Lower(&work_.best,
                   block::ToOrdered(token.cost + graph_.finals[token.state]));
    });
    const float best = block::FromOrdered(block::Agree(work_.best));
    const bool reached_final = best <= FLT_MAX && !task_.ignores_finals;
    block::ForEach(0, num_tokens, [&](uint32 i) {
      const Token token = task_.tokens[i];
      const float slack = reached_final
                              ? token.cost + graph_.finals[token.state] - best
                              : token.cost;
      heads_[i] = {slack <= launch_.lattice_beam ? 0 : kNone, slack};
      tails_[i] = {i, graph_.num_arcs + token.state, 0.0f};
    });
    block::Alone([&] {
      work_.num_new_links = num_tokens;
      Commit(num_tokens, 1);
      task_.progress.finished = true;
      task_.progress.reached_final = reached_final;
    });
    return Outcome::kOk;
  }

 private:
  // A lone thread has no others to hide its waits for memory, so it fetches for
  // tokens this far ahead.
  static constexpr uint32 kAhead = 8;

  static KALDI_BLOCK_FUNCTION uint32 Min(uint32 a, uint32 b) {
    return a < b ? a : b;
  }

  // Few tokens leave most threads idle, so more cost next to nothing. The
  // factor rises in steps of 1/16, which are exact, to 1.5 for no tokens.
  static KALDI_BLOCK_FUNCTION float BeamFactor(uint32 num_tokens,
                                               uint32 widen_below) {
    if (num_tokens >= widen_below) return 1.0f;
    const uint64 steps = uint64{widen_below - num_tokens} * 8 / widen_below;
    return static_cast<float>(16 + steps) / 16;
  }

  // Finite, so that impossible arcs are always beyond it.
  KALDI_BLOCK_FUNCTION float Cutoff(float best) const {
    const float cutoff = best + beam_;
    return cutoff < FLT_MAX ? cutoff : FLT_MAX;
  }

  // With its word's boost taken off. Without boosts, the word is not read.
  KALDI_BLOCK_FUNCTION SearchGraphView::Arc BoostedArc(uint32 i) const {
    SearchGraphView::Arc arc = graph_.arcs[i];
    if (task_.boosts.slots) arc.weight -= task_.boosts.Of(graph_.words[i]);
    return arc;
  }

  // Until FinishLinks(), a head's slack is the whole cost of its path, and its
  // `to` is first a state and then a slot.
  KALDI_BLOCK_FUNCTION void AddLink(LinkHead head, LinkTail tail) {
    const uint32 i = block::Increment(&work_.num_new_links);
    if (i >= room_) return;
    heads_[i] = head;
    tails_[i] = tail;
  }

  // The cost of the last token that --max-active admits: a radix selection.
  KALDI_BLOCK_FUNCTION float MaxActiveCutoff() {
    const uint32 num_tokens = task_.progress.num_tokens;
    if (num_tokens <= launch_.max_active) return FLT_MAX;
    block::Alone([&] {
      work_.cost_prefix = 0;
      work_.rank = launch_.max_active;
    });
    for (int32 shift = 24; shift >= 0; shift -= 8) {
      block::ForEach(0, Workspace::kNumBins,
                     [&](uint32 i) { work_.histogram[i] = 0; });
      block::Sync();
      block::ForEach(0, num_tokens, [&](uint32 i) {
        const uint32 bits = block::ToOrdered(task_.tokens[i].cost) >> shift;
        if (bits / Workspace::kNumBins == work_.cost_prefix)
          block::Increment(&work_.histogram[bits % Workspace::kNumBins]);
      });
      block::Alone([&] {
        uint32 bin = 0, rank = work_.rank;
        while (work_.histogram[bin] < rank) rank -= work_.histogram[bin++];
        work_.rank = rank;
        work_.cost_prefix = work_.cost_prefix * Workspace::kNumBins + bin;
      });
    }
    return block::FromOrdered(work_.cost_prefix);
  }

  KALDI_BLOCK_FUNCTION block::Range EmittingArcs(Token token) const {
    const uint32 first = graph_.states[token.state].first_emitting_arc;
    return {first, graph_.states[token.state + 1].first_arc - first,
            token.cost};
  }

  KALDI_BLOCK_FUNCTION void PrefetchArcsAfter(uint32 token) const {
    if (token + 2 * kAhead >= task_.progress.num_tokens) return;
    block::Prefetch(&graph_.states[task_.tokens[token + 2 * kAhead].state]);
    const auto *arcs =
        graph_.arcs + EmittingArcs(task_.tokens[token + kAhead]).first;
    block::Prefetch(arcs);
    block::Prefetch(arcs + 3);
  }

  // Makes a link of every arc that may turn out to be within the beam, and
  // finds the best cost. False if a score is NaN or plus infinity.
  KALDI_BLOCK_FUNCTION bool FollowEmittingArcs() {
    const float *scores = task_.scores.data;
    const float scale = -launch_.acoustic_scale;
    constexpr uint32 kScoresPerLine = 16;
    if (task_.scores.rows > 1)
      block::ForEach(0, task_.scores.cols / kScoresPerLine, [&](uint32 i) {
        block::Prefetch(task_.scores.RowData(1) + i * kScoresPerLine);
      });
    const float max_cost = MaxActiveCutoff();

    // The best token's arcs give a first bound, which spares most useless
    // links.
    const block::Range first =
        EmittingArcs(task_.tokens[task_.progress.best_token]);
    block::ForEach(first.first, first.first + first.count, [&](uint32 i) {
      const SearchGraphView::Arc arc = BoostedArc(i);
      const float cost =
          first.cost + arc.weight + block::Multiply(scale, scores[arc.pdf]);
      if (cost >= -FLT_MAX) block::Lower(&work_.best, block::ToOrdered(cost));
    });
    block::Sync();

    bool bad_score = false;
    block::ForEachInRanges(
        task_.progress.num_tokens,
        [&](uint32 i) {
          if (block::kIsOneThread) PrefetchArcsAfter(i);
          const Token token = task_.tokens[i];
          return token.cost <= max_cost ? EmittingArcs(token) : block::Range{};
        },
        [&](uint32 token, uint32 i, float token_cost) {
          const SearchGraphView::Arc arc = BoostedArc(i);
          const float acoustic_cost = block::Multiply(scale, scores[arc.pdf]);
          const float cost = token_cost + arc.weight + acoustic_cost;
          bad_score |= !(cost >= -FLT_MAX);
          const float best = block::FromOrdered(block::Peek(work_.best));
          if (!(cost <= Cutoff(best))) return;
          if (cost < best) block::Lower(&work_.best, block::ToOrdered(cost));
          AddLink({arc.nextstate, cost}, {token, i, acoustic_cost});
        });
    return !block::Any(bad_score);
  }

  KALDI_BLOCK_FUNCTION void ClearTable(uint32 num_links, bool roomy) {
    const uint32 all_slots = 2 * task_.tables.token_capacity;
    const bool fast = !roomy && num_links < work_.num_fast_slots / 4 * 3;
    table_ = fast ? work_.fast_slots : task_.tables.slots;
    table_size_ = fast ? work_.num_fast_slots : all_slots;
    if (!roomy && num_links < table_size_)
      table_size_ = Min(table_size_, 3 * num_links + 2 * block::Size() + 256);
    // Each thread may add one more token after the limit is reached.
    token_limit_ =
        Min(table_size_ / 8 * 7, task_.tables.token_capacity) - block::Size();
    block::ForEach(0, table_size_, [&](uint32 i) {
      table_[i] = {kNone, block::kOrderedInfinity};
    });
    block::Sync();
  }

  // Returns the state's slot, or kNone if the table is full.
  KALDI_BLOCK_FUNCTION uint32 Insert(uint32 state, float cost) {
    if (block::Peek(work_.num_new_tokens) >= token_limit_) return kNone;
    uint32 slot =
        static_cast<uint32>(uint64{state * 0x9e3779b1u} * table_size_ >> 32);
    uint32 key;
    while ((key = block::Replace(&table_[slot].key, kNone, state)) != kNone &&
           key != state)
      if (++slot == table_size_) slot = 0;
    block::Lower(&table_[slot].cost, block::ToOrdered(cost));
    if (key == kNone && block::kIsOneThread)
      block::Prefetch(&graph_.states[state]);
    if (key == kNone)
      task_.tables.token_slots[block::Increment(&work_.num_new_tokens)] = slot;
    return slot;
  }

  // One thread for each token: few states have more than one epsilon arc.
  KALDI_BLOCK_FUNCTION void FollowEpsilonArcs(int32 level, float cutoff) {
    const uint32 first_state = graph_.level_starts[level];
    const uint32 num_states = graph_.level_starts[level + 1] - first_state;
    const uint32 num_tokens = block::Agree(work_.num_new_tokens);
    block::ForEach(0, num_tokens, [&](uint32 token) {
      if (block::kIsOneThread && token + 2 * kAhead < num_tokens) {
        const uint32 soon =
            table_[task_.tables.token_slots[token + 2 * kAhead]].key;
        if (soon - first_state < num_states)
          block::Prefetch(graph_.arcs + graph_.states[soon].first_arc);
      }
      const Slot &slot = table_[task_.tables.token_slots[token]];
      if (slot.key - first_state >= num_states) return;
      const float token_cost = block::FromOrdered(slot.cost);
      const SearchGraphView::State state = graph_.states[slot.key];
      for (uint32 i = state.first_arc; i < state.first_emitting_arc; ++i) {
        const SearchGraphView::Arc arc = BoostedArc(i);
        const float cost = token_cost + arc.weight;
        if (!(cost <= cutoff)) continue;
        if (arc.weight < 0.0f)
          block::Lower(&work_.best, block::ToOrdered(cost));
        AddLink({Insert(arc.nextstate, cost), cost}, {token, i, 0.0f});
      }
    });
  }

  // Leaves each token's number in its slot's key.
  KALDI_BLOCK_FUNCTION void StoreTokens() {
    const float best = block::FromOrdered(work_.best);
    block::ForEach(0, work_.num_new_tokens, [&](uint32 i) {
      Slot &slot = table_[task_.tables.token_slots[i]];
      task_.tokens[i] = {slot.key, block::FromOrdered(slot.cost) - best};
      slot.key = i;
      if (slot.cost == work_.best) block::Lower(&work_.best_token, i);
    });
    block::Sync();
  }

  KALDI_BLOCK_FUNCTION void FinishLinks() {
    block::ForEach(0, work_.num_new_links, [&](uint32 i) {
      const LinkHead head = heads_[i];
      if (head.to == kNone) return;
      const Slot slot = table_[head.to];
      const float slack = head.slack - block::FromOrdered(slot.cost);
      heads_[i] = {slack <= launch_.lattice_beam ? slot.key : kNone, slack};
    });
  }

  KALDI_BLOCK_FUNCTION void Commit(uint32 num_emitting, uint32 num_tokens) {
    Progress &progress = task_.progress;
    task_.frames[progress.num_frames++] = {
        progress.num_links, progress.num_links + num_emitting, num_tokens};
    progress.num_links += work_.num_new_links;
    progress.num_tokens = num_tokens;
    progress.best_token = work_.best_token;
    if (progress.most_links_in_a_frame < work_.num_new_links)
      progress.most_links_in_a_frame = work_.num_new_links;
    if (progress.most_tokens_in_a_frame < num_tokens)
      progress.most_tokens_in_a_frame = num_tokens;
  }

  const Launch &launch_;
  const SearchGraphView &graph_;
  Workspace &work_;
  Task &task_;
  // Where this frame's links go, and how many it may have.
  LinkHead *heads_;
  LinkTail *tails_;
  uint32 room_;
  float beam_;
  Slot *table_ = nullptr;
  uint32 table_size_ = 0;
  uint32 token_limit_ = 0;
};

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
