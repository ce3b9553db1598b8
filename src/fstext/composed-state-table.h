#pragma once

#include <fst/state-table.h>

#include <utility>
#include <vector>

#include "base/random.h"

namespace kaldi {
inline namespace cortado {

// Numbers the states of a ComposeFst. The default table follows several
// pointers for each arc that is composed; this one probes an array.
template <typename FilterState>
class ComposedStateTable {
 public:
  using StateTuple = fst::DefaultComposeStateTuple<int32, FilterState>;

  ComposedStateTable(const fst::StdFst & /*left*/,
                     const fst::StdFst & /*right*/) {}

  int32 FindState(const StateTuple &tuple) {
    if (2 * tuples_.size() >= slots_.size()) Grow();
    const auto hash = static_cast<uint32>(RandomBits(tuple.Hash(), 0));
    Slot &slot = Probe(hash, [&](int32 id) { return tuples_[id] == tuple; });
    if (slot.id < 0) {
      slot = {hash, static_cast<int32>(tuples_.size())};
      tuples_.push_back(tuple);
    }
    return slot.id;
  }
  const StateTuple &Tuple(int32 id) const { return tuples_[id]; }
  bool Error() const { return false; }

 private:
  struct Slot {
    uint32 hash = 0;
    int32 id = -1;  // if it is free
  };

  // The slot whose id matches, or else the free one where it belongs.
  template <typename Matches>
  Slot &Probe(uint32 hash, Matches matches) {
    size_t i = hash * uint64{slots_.size()} >> 32;
    while (slots_[i].id >= 0 &&
           !(slots_[i].hash == hash && matches(slots_[i].id)))
      i = (i + 1) & (slots_.size() - 1);
    return slots_[i];
  }
  void Grow() {
    for (const Slot &slot :
         std::exchange(slots_, std::vector<Slot>(2 * slots_.size())))
      if (slot.id >= 0) Probe(slot.hash, [](int32) { return false; }) = slot;
  }

  std::vector<Slot> slots_{64};  // a power of two, at most half of them taken
  std::vector<StateTuple> tuples_;
};

}  // namespace cortado
}  // namespace kaldi
