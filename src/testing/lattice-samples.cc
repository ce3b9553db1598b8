#include "testing/lattice-samples.h"

#include <algorithm>
#include <numeric>
#include <sstream>

#include "tree/context-dep.h"

namespace kaldi {
inline namespace cortado {

RawLattice RandomRawLattice(Rng *rng) {
  const int32 width = rng->Int(1, 3), num_frames = rng->Int(1, 6);
  RawLattice raw;
  raw.num_states = width * (num_frames + 1);
  std::vector<int32> names(raw.num_states);
  std::iota(names.begin(), names.end(), 0);
  rng->Shuffle(&names);
  raw.start = names[0];
  const auto add_arc = [&](int32 from, int32 to, int32 id) {
    raw.arcs.push_back({names[from], names[to], id,
                        rng->WithProbability(0.4f) ? rng->Int(1, 3) : 0,
                        2 * rng->Uniform(), 3 * rng->Uniform() - 1});
  };
  for (int32 s = 0; s < raw.num_states; ++s) {
    const int32 next_frame = (s / width + 1) * width;
    if (s + 1 < next_frame && rng->WithProbability(0.3f)) add_arc(s, s + 1, 0);
    if (next_frame == raw.num_states) {
      if (rng->WithProbability(0.8f))
        raw.finals.push_back({names[s], rng->Uniform()});
      continue;
    }
    for (int32 n = rng->Int(1, 3); n > 0; --n)
      add_arc(s, next_frame + rng->Int(0, width - 1), rng->Int(1, 4));
  }
  rng->Shuffle(&raw.arcs);
  return raw;
}

std::vector<PathSummary> AllPaths(const FlatLattice &lattice) {
  std::vector<PathSummary> paths;
  std::vector<std::pair<int32, PathSummary>> open;
  if (!lattice.Empty()) open.emplace_back(lattice.start, PathSummary());
  const auto extended = [&](PathSummary path, int32 word,
                            const FlatLattice::Weight &weight) {
    if (word != 0) path.words.push_back(word);
    for (const int32 id : lattice.Alignment(weight))
      path.alignment.push_back(id);
    path.graph_cost += weight.graph_cost;
    path.acoustic_cost += weight.acoustic_cost;
    return path;
  };
  while (!open.empty()) {
    const auto [state, path] = open.back();
    open.pop_back();
    if (lattice.finals[state].IsPossible())
      paths.push_back(extended(path, 0, lattice.finals[state]));
    for (const FlatLattice::Arc &arc : lattice.Arcs(state))
      open.emplace_back(arc.nextstate, extended(path, arc.word, arc.weight));
  }
  std::sort(paths.begin(), paths.end(),
            [](const PathSummary &a, const PathSummary &b) {
              return CostOf(a) < CostOf(b);
            });
  return paths;
}

std::map<std::vector<int32>, PathSummary> BestPathOfEachSentence(
    const FlatLattice &lattice) {
  std::map<std::vector<int32>, PathSummary> best;
  for (const PathSummary &path : AllPaths(lattice))
    best.emplace(path.words, path);
  return best;
}

TransitionModel ChainTransitionModel(int32 num_phones) {
  std::stringstream text;
  text << "<Topology> <TopologyEntry> <ForPhones> ";
  EventMap pdfs;
  std::vector<int32> by_phone{EventMap::kNoNode};
  for (int32 phone = 1; phone <= num_phones; ++phone) {
    text << phone << ' ';
    by_phone.push_back(pdfs.AddTable(
        kPdfClass, {pdfs.AddLeaf(2 * phone - 2), pdfs.AddLeaf(2 * phone - 1)}));
  }
  pdfs.AddTable(0, by_phone);
  text << "</ForPhones> <State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 "
          "<Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> "
          "</TopologyEntry> </Topology> ";
  HmmTopology topology;
  topology.Read(text, false);
  return {ContextDependency(1, 0, pdfs), topology};
}

}  // namespace cortado
}  // namespace kaldi
