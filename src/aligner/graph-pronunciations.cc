#include "aligner/graph-pronunciations.h"

#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

// A word's label may come before, among or after its phones, but the first
// label of a path always belongs to its first word. So each path is followed
// until it has shown both.
std::set<std::pair<int32, std::vector<int32>>> PronunciationsInGraph(
    const FlatFst &graph, const TransitionModel &model,
    const WordBoundaryInfo &boundaries) {
  enum Field { kState, kWord, kHasEnded, kFirstPhone };
  constexpr size_t kMostVisitsPerArc = 20;
  std::set<std::pair<int32, std::vector<int32>>> found;
  Numbering<std::vector<int32>> visits;
  visits({graph.start, 0, 0});
  for (int32 i = 0; i < visits.Size(); ++i) {
    if (static_cast<size_t>(visits.Size()) >
        kMostVisitsPerArc * graph.arcs.size())
      KALDI_ERR << "The graph's words do not end where word_boundary.int says; "
                   "use the file that the graph was built with.";
    for (const FlatArc &arc : graph.Arcs(visits.KeyOf(i)[kState])) {
      std::vector<int32> next = visits.KeyOf(i);
      next[kState] = arc.nextstate;
      if (next[kWord] == 0) next[kWord] = arc.olabel;
      if (next[kHasEnded] == 0 && arc.ilabel != 0 &&
          model.IsFinal(arc.ilabel)) {
        const int32 phone = model.TransitionIdToPhone(arc.ilabel);
        const auto type = boundaries.TypeOfPhone(phone);
        if (type == WordBoundaryInfo::kNonWordPhone)
          found.insert({0, {phone}});
        else
          next.push_back(phone);
        next[kHasEnded] = type == WordBoundaryInfo::kWordEndPhone ||
                          type == WordBoundaryInfo::kWordBeginAndEndPhone;
      }
      if (next[kWord] != 0 && next[kHasEnded] != 0)
        found.insert({next[kWord], {next.begin() + kFirstPhone, next.end()}});
      else
        visits(next);
    }
  }
  return found;
}

}  // namespace cortado
}  // namespace kaldi
