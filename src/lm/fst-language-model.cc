#include "lm/fst-language-model.h"

#include <algorithm>
#include <cmath>

namespace kaldi {
inline namespace cortado {

namespace {

bool ByLabel(const FlatArc &a, const FlatArc &b) { return a.ilabel < b.ilabel; }

// Whether `cost` is the best so far.
bool Improve(int32 state, float cost, std::map<int32, float> *costs) {
  if (cost == kInfiniteCost) return false;
  const auto [entry, is_new] = costs->emplace(state, cost);
  if (!is_new && entry->second <= cost) return false;
  entry->second = cost;
  return true;
}

}  // namespace

FstLanguageModel::FstLanguageModel(FlatFst fst) {
  if (fst.start == kNoState) KALDI_ERR << "The FST is empty.";
  for (const FlatArc &arc : fst.arcs) {
    if (arc.ilabel != arc.olabel)
      KALDI_ERR << "The FST is not an acceptor; pass it through 'fstproject "
                   "--project_type=output'.";
  }
  for (int32 s = 0; s < fst.NumStates(); ++s)
    std::sort(fst.arcs.begin() + fst.arc_starts[s],
              fst.arcs.begin() + fst.arc_starts[s + 1], ByLabel);
  fst_ = std::make_shared<FlatFst>(std::move(fst));
}

Span<const FlatArc> FstLanguageModel::ArcsWith(int32 fst_state,
                                               int32 word) const {
  const Span<const FlatArc> arcs = fst_->Arcs(fst_state);
  const auto [first, last] = std::equal_range(
      arcs.begin(), arcs.end(), FlatArc{word, word, 0.0f, 0}, ByLabel);
  return {first, static_cast<size_t>(last - first)};
}

int32 FstLanguageModel::StateOf(Reached reached) {
  Reached improved = reached;
  for (size_t round = 0; !improved.empty(); ++round) {
    if (round > reached.size())
      KALDI_ERR
          << "The language model has a cycle of epsilons with a negative cost.";
    Reached sources;
    sources.swap(improved);
    for (const auto &[state, cost] : sources) {
      for (const FlatArc &arc : ArcsWith(state, 0)) {
        if (Improve(arc.nextstate, cost + arc.weight, &reached))
          improved[arc.nextstate] = cost + arc.weight;
      }
    }
  }
  constexpr float kStepsPerUnitCost = 4096.0f;
  std::vector<std::pair<int32, int64>> key;
  for (const auto &[state, cost] : reached)
    key.emplace_back(state, std::llround(cost * kStepsPerUnitCost));
  const auto [entry, is_new] = states_.emplace(std::move(key), reached_.size());
  if (is_new) reached_.push_back(std::move(reached));
  return entry->second;
}

int32 FstLanguageModel::Start() {
  states_.clear();
  reached_.clear();
  return StateOf({{fst_->start, 0.0f}});
}

std::optional<LanguageModel::Step> FstLanguageModel::Next(int32 state,
                                                          int32 word) {
  Reached next;
  float best = kInfiniteCost;
  for (const auto &[from, cost] : reached_[state]) {
    for (const FlatArc &arc : ArcsWith(from, word)) {
      if (Improve(arc.nextstate, cost + arc.weight, &next))
        best = std::min(best, cost + arc.weight);
    }
  }
  if (next.empty()) return std::nullopt;
  for (auto &entry : next) entry.second -= best;
  return Step{StateOf(std::move(next)), best};
}

float FstLanguageModel::Final(int32 state) {
  float best = kInfiniteCost;
  for (const auto &[from, cost] : reached_[state])
    best = std::min(best, cost + fst_->finals[from]);
  return best;
}

}  // namespace cortado
}  // namespace kaldi
