// Amounts by which some words' costs in a graph fall, for one search.

#pragma once

#include <utility>
#include <vector>

#include "base/span.h"

namespace kaldi {
inline namespace cortado {

// A hash table that both devices can read. It is empty if `slots` is null.
struct WordBoostsView {
  struct alignas(8) Slot {
    int32 word;  // 0 if it is free
    float boost;
  };

  const Slot *slots = nullptr;
  // A power of two, with at least half of them free.
  uint32 num_slots = 0;

  // The slot that has `word`, or else the free one where it belongs.
  KALDI_HD uint32 Find(int32 word) const {
    auto i = static_cast<uint32>(
        uint64{static_cast<uint32>(word) * 0x9e3779b1u} * num_slots >> 32);
    while (slots[i].word != word && slots[i].word != 0)
      i = (i + 1) & (num_slots - 1);
    return i;
  }
  // 0 for any other word, and for epsilon.
  KALDI_HD float Of(int32 word) const {
    return word == 0 || !slots ? 0.0f : slots[Find(word)].boost;
  }
};

class WordBoosts {
 public:
  // Ids are positive. A word that comes again takes the later amount.
  explicit WordBoosts(const std::vector<std::pair<int32, float>> &boosts) {
    size_t size = 2;
    while (size < 2 * boosts.size()) size *= 2;
    slots_.resize(size);
    for (const auto &[word, boost] : boosts)
      slots_[View().Find(word)] = {word, boost};
  }

  WordBoostsView View() const {
    return {slots_.data(), static_cast<uint32>(slots_.size())};
  }
  // A multiple of 16.
  size_t Bytes() const { return slots_.size() * sizeof(slots_[0]); }

 private:
  std::vector<WordBoostsView::Slot> slots_;
};

}  // namespace cortado
}  // namespace kaldi
