#include "lm/backoff-difference.h"

#include "fstext/fallbacks.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kBackoffLabel = std::numeric_limits<int32>::max();

BackoffFstModel::BackoffFstModel(const std::string &rxfilename) {
  FlatFst fst = ReadFlatFst(rxfilename);
  if (fst.start == kNoState)
    KALDI_ERR << "The language model " << rxfilename
              << " is empty; rebuild it.";
  for (FlatArc &arc : fst.arcs)
    arc.ilabel = arc.olabel != 0 ? arc.olabel : kBackoffLabel;
  SortArcs(Side::kInput, &fst);
  fst_ = std::make_shared<FlatFst>(std::move(fst));
}

std::optional<LanguageModel::Step> BackoffFstModel::Next(int32 state,
                                                         int32 word) {
  std::optional<Step> best;
  MatchWithFallbacks(*fst_, state, word, {kBackoffLabel},
                     [&](const FlatArc &arc) {
                       if (arc.weight < (best ? best->cost : kInfiniteCost))
                         best = Step{arc.nextstate, arc.weight};
                     });
  return best;
}

float BackoffFstModel::Final(int32 state) {
  return FinalCost(*fst_, state, kBackoffLabel);
}

int32 ModelDifference::Start() {
  states_ = {};
  return states_({added_->Start(), subtracted_->Start()});
}

std::optional<LanguageModel::Step> ModelDifference::Next(int32 state,
                                                         int32 word) {
  const auto [in_added, in_subtracted] = states_.KeyOf(state);
  const std::optional<Step> plus = added_->Next(in_added, word),
                            minus = subtracted_->Next(in_subtracted, word);
  if (!plus || !minus) return std::nullopt;
  return Step{states_({plus->nextstate, minus->nextstate}),
              plus->cost - minus->cost};
}

float ModelDifference::Final(int32 state) {
  const auto [in_added, in_subtracted] = states_.KeyOf(state);
  const float minus = subtracted_->Final(in_subtracted);
  return minus == kInfiniteCost ? minus : added_->Final(in_added) - minus;
}

}  // namespace cortado
}  // namespace kaldi
