#include "lat/minimize-lattice.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "lat/lattice-algorithms.h"

namespace kaldi {
inline namespace cortado {

namespace {

struct Value {
  double graph_cost = 0.0;
  double acoustic_cost = 0.0;
  std::vector<int32> ids;
};

// An arc, or with `nextstate` kNoState the final weight.
struct Exit {
  int32 word;
  int32 nextstate;
  Value value;
};

// Removes from `exits` the costs of the best and the ids that all begin with.
Value TakeShared(const PushOptions &options, std::vector<Exit> *exits) {
  Value shared =
      std::min_element(exits->begin(), exits->end(),
                       [](const Exit &a, const Exit &b) {
                         return a.value.graph_cost + a.value.acoustic_cost <
                                b.value.graph_cost + b.value.acoustic_cost;
                       })
          ->value;
  if (!options.costs) shared.graph_cost = shared.acoustic_cost = 0.0;
  if (!options.transition_ids) shared.ids.clear();
  for (const Exit &exit : *exits) {
    const std::vector<int32> &ids = exit.value.ids;
    shared.ids.erase(std::mismatch(shared.ids.begin(), shared.ids.end(),
                                   ids.begin(), ids.end())
                         .first,
                     shared.ids.end());
  }
  for (Exit &exit : *exits) {
    exit.value.graph_cost -= shared.graph_cost;
    exit.value.acoustic_cost -= shared.acoustic_cost;
    exit.value.ids.erase(
        exit.value.ids.begin(),
        exit.value.ids.begin() + static_cast<int64>(shared.ids.size()));
  }
  return shared;
}

std::vector<int64> Signature(const std::vector<Exit> &exits, float delta) {
  const double step = std::max(delta, 1e-6f);
  std::vector<int64> signature;
  for (const auto &[word, nextstate, value] : exits) {
    signature.insert(signature.end(),
                     {word, nextstate, std::llround(value.graph_cost / step),
                      std::llround(value.acoustic_cost / step),
                      static_cast<int64>(value.ids.size())});
    signature.insert(signature.end(), value.ids.begin(), value.ids.end());
  }
  return signature;
}

// Each state's exits after pushing.
std::vector<std::vector<Exit>> PushedExits(const PushOptions &options,
                                           const FlatLattice &lattice) {
  std::vector<std::vector<Exit>> exits(lattice.NumStates());
  std::vector<Value> pushed(lattice.NumStates());
  for (int32 s = lattice.NumStates() - 1; s >= 0; --s) {
    const auto add_exit = [&](int32 word, int32 nextstate,
                              const FlatLattice::Weight &weight, Value value) {
      const Span<const int32> ids = lattice.Alignment(weight);
      value.graph_cost += weight.graph_cost;
      value.acoustic_cost += weight.acoustic_cost;
      value.ids.insert(value.ids.begin(), ids.begin(), ids.end());
      exits[s].push_back({word, nextstate, std::move(value)});
    };
    if (lattice.finals[s].IsPossible())
      add_exit(0, kNoState, lattice.finals[s], {});
    for (const FlatLattice::Arc &arc : lattice.Arcs(s))
      add_exit(arc.word, arc.nextstate, arc.weight, pushed[arc.nextstate]);
    KALDI_ASSERT(!exits[s].empty());
    if (s > 0) pushed[s] = TakeShared(options, &exits[s]);
  }
  return exits;
}

void AddStateWith(const std::vector<Exit> &exits, FlatLattice *lattice) {
  lattice->AddState();
  for (const auto &[word, nextstate, value] : exits) {
    const FlatLattice::Weight weight =
        lattice->MakeWeight(static_cast<float>(value.graph_cost),
                            static_cast<float>(value.acoustic_cost), value.ids);
    if (nextstate == kNoState) {
      lattice->finals.back() = weight;
    } else {
      lattice->AddArcToLastState({word, nextstate, weight});
    }
  }
}

}  // namespace

void PushLattice(const PushOptions &options, FlatLattice *lattice) {
  FlatLattice result;
  result.start = lattice->start;
  for (const std::vector<Exit> &exits : PushedExits(options, *lattice))
    AddStateWith(exits, &result);
  *lattice = std::move(result);
}

void MinimizeLattice(float delta, FlatLattice *lattice) {
  std::vector<std::vector<Exit>> exits = PushedExits({}, *lattice);
  FlatLattice result;
  std::vector<int32> new_state(lattice->NumStates());
  std::map<std::vector<int64>, int32> known;
  for (int32 s = lattice->NumStates() - 1; s >= 0; --s) {
    for (Exit &exit : exits[s])
      if (exit.nextstate != kNoState)
        exit.nextstate = new_state[exit.nextstate];
    const auto [entry, is_new] =
        known.emplace(Signature(exits[s], delta), result.NumStates());
    result.start = new_state[s] = entry->second;
    if (is_new) AddStateWith(exits[s], &result);
  }
  TopSortAndTrim(&result);
  *lattice = std::move(result);
}

}  // namespace cortado
}  // namespace kaldi
