#include "fstext/compose-context.h"

#include <array>

#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

void ContextLabels::Read(std::istream &is, bool binary) {
  meanings.clear();
  for (int32 left = ReadCount(is, binary, "number of labels"); left > 0; --left)
    ReadIntegerVector(is, binary, &meanings.emplace_back());
}

void ContextLabels::Write(std::ostream &os, bool binary) const {
  WriteBasicType(os, binary, static_cast<int32>(meanings.size()));
  for (const std::vector<int32> &meaning : meanings)
    WriteIntegerVector(os, binary, meaning);
}

FlatFst ComposeContext(const FlatFst &fst, int32 context_width,
                       int32 central_position,
                       const IntegerSet &disambiguation_symbols,
                       ContextLabels *labels) {
  constexpr int32 kWidestContext = 64;
  if (central_position < 0 || central_position >= context_width ||
      context_width > kWidestContext)
    KALDI_ERR << "The central position, " << central_position
              << ", must lie within a context of at most " << kWidestContext
              << " phones, but the context has " << context_width << '.';
  const int32 right_context = context_width - 1 - central_position;
  Numbering<std::vector<int32>> meanings, histories;
  meanings({});
  // Without it, symbols before the first phone and after it would be confused.
  const int32 before_first =
      right_context > 0 && !disambiguation_symbols.Sorted().empty()
          ? meanings({0})
          : 0;

  // A history and a state. After the end the state is negative, and counts up
  // to -1 as the last windows are read.
  Numbering<std::array<int32, 2>> states;
  FlatFst result;
  if (fst.start != kNoState)
    result.start =
        states({histories(std::vector<int32>(context_width - 1)), fst.start});
  std::vector<int32> window;
  while (result.NumStates() < states.Size()) {
    const auto [history, state] = states.KeyOf(result.NumStates());
    const auto read = [&, history = history](const FlatArc &arc) {
      window = histories.KeyOf(history);
      window.push_back(arc.ilabel);
      const int32 label =
          window[central_position] == 0 ? before_first : meanings(window);
      window.erase(window.begin());
      result.AddArcToLastState({label, arc.olabel, arc.weight,
                                states({histories(window), arc.nextstate})});
    };
    if (state < 0) {
      result.AddState(state == -1 ? 0.0f : kInfiniteCost);
      if (state < -1) read({0, 0, 0.0f, state + 1});
      continue;
    }
    result.AddState(right_context == 0 ? fst.finals[state] : kInfiniteCost);
    for (const FlatArc &arc : fst.Arcs(state)) {
      if (arc.ilabel != 0 && !disambiguation_symbols.Has(arc.ilabel)) {
        read(arc);
        continue;
      }
      result.AddArcToLastState({arc.ilabel == 0 ? 0 : meanings({-arc.ilabel}),
                                arc.olabel, arc.weight,
                                states({history, arc.nextstate})});
    }
    if (right_context > 0 && fst.finals[state] != kInfiniteCost)
      read({0, 0, fst.finals[state], -right_context});
  }
  labels->meanings.clear();
  for (int32 label = 0; label < meanings.Size(); ++label)
    labels->meanings.push_back(meanings.KeyOf(label));
  return result;
}

}  // namespace cortado
}  // namespace kaldi
