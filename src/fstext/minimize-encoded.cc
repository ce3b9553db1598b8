#include "fstext/minimize-encoded.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <tuple>

#include "base/random.h"

namespace kaldi {
inline namespace cortado {

namespace {

float Rounded(float cost, float delta) {
  return cost == kInfiniteCost ? cost
                               : std::floor(cost / delta + 0.5f) * delta + 0.0f;
}

// A 128-bit hash of a state's ways on. It is a sum, so that one can be
// replaced.
struct Signature {
  uint64 low = 0, high = 0;

  // `sign` is 1 or -1.
  void Add(int64 sign, const FlatArc &arc, int32 next_class) {
    uint32 cost_bits = 0;
    std::memcpy(&cost_bits, &arc.weight, sizeof(cost_bits));
    const uint64 labels =
        static_cast<uint64>(arc.ilabel) << 32 | static_cast<uint32>(arc.olabel);
    const uint64 rest =
        uint64{cost_bits} << 32 | static_cast<uint32>(next_class);
    low += static_cast<uint64>(sign) * RandomBits(RandomBits(1, labels), rest);
    high += static_cast<uint64>(sign) * RandomBits(RandomBits(2, rest), labels);
  }
};

// Starts with one class and splits it. Each round looks only at the states
// with an arc into one that has just changed its class.
std::vector<int32> EquivalenceClasses(const FlatFst &fst) {
  const int32 num_states = fst.NumStates();
  const FlatFst reversed = Reverse(fst);
  std::vector<int32> classes(num_states), sizes{num_states},
      touched(num_states);
  std::iota(touched.begin(), touched.end(), 0);
  std::vector<Signature> signatures(num_states);
  for (int32 state = 0; state < num_states; ++state) {
    signatures[state].Add(1, {0, 0, fst.finals[state], 0}, -1);
    for (const FlatArc &arc : fst.Arcs(state)) signatures[state].Add(1, arc, 0);
  }
  const auto key = [&](int32 state) {
    return std::tie(classes[state], signatures[state].low,
                    signatures[state].high);
  };
  std::vector<std::pair<int32, int32>> moves;  // a state and its new class
  std::vector<std::pair<size_t, size_t>> groups;
  std::vector<bool> is_touched(num_states);
  while (!touched.empty()) {
    std::sort(touched.begin(), touched.end(),
              [&](int32 a, int32 b) { return key(a) < key(b); });
    moves.clear();
    for (size_t i = 0; i < touched.size();) {
      const int32 old_class = classes[touched[i]];
      const size_t first = i;
      for (groups.clear();
           i < touched.size() && classes[touched[i]] == old_class; ++i) {
        if (i == first || key(touched[i]) != key(touched[i - 1]))
          groups.emplace_back(0, i);
        ++groups.back().first;
      }
      // The class keeps its untouched states or, lacking any, its largest
      // group.
      if (i - first == static_cast<size_t>(sizes[old_class]))
        groups.erase(std::max_element(groups.begin(), groups.end()));
      for (const auto &[size, start] : groups) {
        for (size_t j = start; j < start + size; ++j)
          moves.emplace_back(touched[j], sizes.size());
        sizes[old_class] -= static_cast<int32>(size);
        sizes.push_back(static_cast<int32>(size));
      }
    }
    touched.clear();
    for (const auto &[state, new_class] : moves) {
      for (const FlatArc &arc : reversed.Arcs(state)) {
        signatures[arc.nextstate].Add(-1, arc, classes[state]);
        signatures[arc.nextstate].Add(1, arc, new_class);
        if (!is_touched[arc.nextstate]) touched.push_back(arc.nextstate);
        is_touched[arc.nextstate] = true;
      }
      classes[state] = new_class;
    }
    for (const int32 state : touched) is_touched[state] = false;
  }
  return classes;
}

}  // namespace

void MinimizeEncoded(FlatFst *fst, float delta) {
  if (!(delta > 0))
    KALDI_ERR << "--delta must be positive, not " << delta << '.';
  Connect(fst);
  if (fst->start == kNoState) return;
  for (float &cost : fst->finals) cost = Rounded(cost, delta);
  for (FlatArc &arc : fst->arcs) arc.weight = Rounded(arc.weight, delta);
  const std::vector<int32> classes = EquivalenceClasses(*fst);
  std::vector<int32> first_of_class(classes.size(), kNoState), kept;
  for (int32 state = 0; state < fst->NumStates(); ++state) {
    if (first_of_class[classes[state]] != kNoState) continue;
    first_of_class[classes[state]] = state;
    kept.push_back(state);
  }
  for (FlatArc &arc : fst->arcs)
    arc.nextstate = first_of_class[classes[arc.nextstate]];
  fst->start = first_of_class[classes[fst->start]];
  Renumber(kept, fst);
}

}  // namespace cortado
}  // namespace kaldi
