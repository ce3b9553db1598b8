#include "fstext/lookahead-fst.h"

#include <fst/compose.h>
#include <fst/matcher-fst.h>

#include <array>
#include <optional>
#include <unordered_map>

#include "fstext/composed-state-table.h"
#include "fstext/flat-fst-view.h"
#include "fstext/fst-file.h"
#include "fstext/ngram-fst.h"
#include "fstext/phrase-bigram.h"
#include "fstext/remembered-reach.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

namespace {

using fst::StdArc;
using Accumulator = fst::FastLogAccumulator<StdArc>;
using ReachableLabels = fst::LabelReachableData<int32>;

// The matcher of the type olabel_lookahead, and the filters that OpenFst picks
// for it. Naming them spares most virtual calls.
using HclMatcher =
    fst::LabelLookAheadMatcher<fst::SortedMatcher<FlatFstView>,
                               fst::olabel_lookahead_flags, Accumulator,
                               RememberedReach<Accumulator>>;
using GrammarMatcher = fst::Matcher<fst::StdFst>;
template <template <class, class, class, fst::MatchType> class Outer,
          class Inner>
using Around = Outer<Inner, HclMatcher, GrammarMatcher, fst::MATCH_OUTPUT>;
using Filter = Around<
    fst::PushLabelsComposeFilter,
    Around<fst::PushWeightsComposeFilter,
           Around<fst::LookAheadComposeFilter,
                  fst::AltSequenceComposeFilter<HclMatcher, GrammarMatcher>>>>;
using Composition = fst::ComposeFst<StdArc>;

// HCLr.fst, with epsilon for the disambiguation symbols of its input.
struct Hcl {
  FlatFst fst;
  std::shared_ptr<ReachableLabels> reachable;
  int32 largest_input = 0;
  FlatFst some_loops;
};

// Gr.fst, or a list of phrases. It stays in place, since `fst` points into it.
struct Grammar {
  FlatFst flat;  // empty beside an n-gram FST
  std::shared_ptr<const fst::StdFst> fst;

  void Take(FlatFst given) {
    flat = std::move(given);
    SortArcs(Side::kInput, &flat);
    fst = std::make_shared<FlatFstView>(flat, Side::kInput);
  }
};

// For each state, the intervals of the output labels that can come next.
std::shared_ptr<ReachableLabels> ReadReachableLabels(std::istream &is,
                                                     int32 num_states) {
  const auto flag = [&is] { return ReadRaw<char>(is) != 0; };
  // Is there a pair of tables, one for inputs, one for outputs, and is that one
  // for inputs after all?
  if (!flag() || flag() || !flag() || flag())
    KALDI_ERR << "The FST has no table for looking ahead on its outputs.";
  if (flag())  // the labels before they were renumbered
    for (auto left = ReadRaw<int64>(is); left > 0; --left) ReadRaw<int64>(is);
  auto reachable = std::make_shared<ReachableLabels>(
      /*reach_input=*/false, /*keep_relabel_data=*/false);
  reachable->SetFinalLabel(ReadRaw<int32>(is));
  if (ReadRaw<int64>(is) != num_states)
    KALDI_ERR << "The FST's table for looking ahead is corrupt.";
  reachable->MutableIntervalSets()->resize(num_states);
  for (auto &labels : *reachable->MutableIntervalSets()) {
    for (auto left = ReadRaw<int64>(is); left > 0; --left) {
      const auto [begin, end] = ReadRaw<std::array<int32, 2>>(is);
      labels.MutableIntervals()->emplace_back(begin, end);
    }
    ReadRaw<int32>(is);  // how many labels those hold
  }
  return reachable;
}

void ReadHcl(std::istream &is, Hcl *hcl) {
  FstFileHeader outer, inner;
  outer.Read(is);
  if (outer.fst_type != "olabel_lookahead")
    KALDI_ERR << "The FST has type '" << outer.fst_type
              << "', but 'olabel_lookahead' is needed here; give the HCLr.fst "
                 "of utils/mkgraph_lookahead.sh.";
  if (ReadRaw<int32>(is) != fst::kAddOnMagicNumber)
    KALDI_ERR << "The FST's header is corrupt.";
  inner.Read(is);
  inner.num_bytes += outer.num_bytes + sizeof(int32);
  hcl->fst = ReadFstAfterHeader(is, inner);
  if (hcl->fst.start == kNoState) KALDI_ERR << "The FST is empty; rebuild it.";
  SortArcs(Side::kOutput, &hcl->fst);
  hcl->reachable = ReadReachableLabels(is, hcl->fst.NumStates());
}

FlatFst FirstLoops(const FlatFst &fst) {
  constexpr size_t kEnough = 1000;
  FlatFst loops;
  loops.start = 0;
  for (int32 s = 0; s < fst.NumStates() && loops.arcs.size() < kEnough; ++s) {
    loops.AddState();
    for (const FlatArc &arc : fst.Arcs(s))
      if (arc.ilabel != 0 && arc.nextstate == s) loops.AddArcToLastState(arc);
  }
  return loops;
}

void ReadGrammar(std::istream &is, Grammar *grammar) {
  FstFileHeader header;
  header.Read(is);
  if (header.fst_type == "ngram" && header.arc_type == "standard") {
    grammar->fst = ReadNgramFstAfterHeader(is);
  } else {
    grammar->Take(ReadFstAfterHeader(is, header));
  }
  if (grammar->fst->Start() == kNoState)
    KALDI_ERR << "The FST is empty; rebuild it.";
}

// From each word to its label between HCL and the grammar. If the grammar is an
// acceptor those are the same, even for the words that it lacks.
std::unordered_map<int32, int32> LabelsOfWords(const FlatFst &hcl,
                                               const FlatFst &grammar) {
  std::unordered_map<int32, int32> labels;
  bool accepts = true;
  for (const FlatArc &arc : grammar.arcs) {
    if (arc.ilabel == 0 || arc.olabel == 0) continue;
    labels.try_emplace(arc.olabel, arc.ilabel);
    accepts = accepts && arc.ilabel == arc.olabel;
  }
  if (!accepts) return labels;
  labels.clear();
  for (const FlatArc &arc : hcl.arcs)
    if (arc.olabel != 0) labels.try_emplace(arc.olabel, arc.olabel);
  return labels;
}

Composition Compose(const Hcl &hcl, const fst::StdFst &grammar) {
  const FlatFstView view(hcl.fst, Side::kOutput);
  const fst::CacheOptions only_the_last_state(true, 0);
  return {view, grammar,
          fst::ComposeFstImplOptions<HclMatcher, GrammarMatcher, Filter,
                                     ComposedStateTable<Filter::FilterState>>(
              only_the_last_state,
              new HclMatcher(view, fst::MATCH_OUTPUT, hcl.reachable),
              new GrammarMatcher(grammar, fst::MATCH_INPUT))};
}

class ComposingExpander final : public LookaheadFst::Expander {
 public:
  explicit ComposingExpander(std::shared_ptr<const Composition> original)
      : original_(std::move(original)), fst_(*original_, /*safe=*/true) {}

  int32 Start() override { return fst_.Start(); }

  float Expand(int32 state, std::vector<FlatArc> *arcs) override {
    arcs->clear();
    for (fst::ArcIterator<Composition> it(fst_, state); !it.Done(); it.Next()) {
      const StdArc &arc = it.Value();
      arcs->push_back(
          {arc.ilabel, arc.olabel, arc.weight.Value(), arc.nextstate});
    }
    return fst_.Final(state).Value();
  }

 private:
  std::shared_ptr<const Composition> original_;
  Composition fst_;
};

}  // namespace

struct LookaheadFst::Parts {
  std::shared_ptr<const Hcl> hcl;
  std::shared_ptr<const std::unordered_map<int32, int32>> labels_of_words;
  Grammar grammar;
  // It is only copied. The copies share its sums of the grammar's weights.
  std::optional<Composition> composition;
};

LookaheadFst::LookaheadFst(const std::string &hcl_rxfilename,
                           const std::string &grammar_rxfilename,
                           const std::string &disambig_rxfilename) {
  const IntegerSet disambig(ReadIntegerList(disambig_rxfilename));
  const auto hcl = std::make_shared<Hcl>();
  ReadFrom(hcl_rxfilename, [&](std::istream &is) { ReadHcl(is, hcl.get()); });
  RemoveLabels(Side::kInput, disambig, &hcl->fst);
  for (const FlatArc &arc : hcl->fst.arcs)
    hcl->largest_input = std::max(hcl->largest_input, arc.ilabel);
  hcl->some_loops = FirstLoops(hcl->fst);

  const auto parts = std::make_shared<Parts>();
  ReadFrom(grammar_rxfilename,
           [&](std::istream &is) { ReadGrammar(is, &parts->grammar); });
  parts->hcl = hcl;
  parts->labels_of_words = std::make_shared<std::unordered_map<int32, int32>>(
      LabelsOfWords(hcl->fst, parts->grammar.flat));
  parts->composition.emplace(Compose(*hcl, *parts->grammar.fst));
  parts_ = parts;
}

LookaheadFst::LookaheadFst(std::shared_ptr<const Parts> parts)
    : parts_(std::move(parts)) {}

LookaheadFst LookaheadFst::WithPhrases(
    const std::vector<std::vector<int32>> &phrases) const {
  FlatFst bigram = PhraseBigram(phrases);
  for (FlatArc &arc : bigram.arcs)
    if (arc.olabel != 0) arc.ilabel = parts_->labels_of_words->at(arc.olabel);
  const auto parts = std::make_shared<Parts>();
  parts->hcl = parts_->hcl;
  parts->labels_of_words = parts_->labels_of_words;
  parts->grammar.Take(std::move(bigram));
  parts->composition.emplace(Compose(*parts->hcl, *parts->grammar.fst));
  return LookaheadFst(parts);
}

bool LookaheadFst::HasWord(int32 word) const {
  return parts_->labels_of_words->count(word) != 0;
}

int32 LookaheadFst::LargestInputLabel() const {
  return parts_->hcl->largest_input;
}

const FlatFst &LookaheadFst::SomeLoops() const {
  return parts_->hcl->some_loops;
}

std::unique_ptr<LookaheadFst::Expander> LookaheadFst::NewExpander() const {
  return std::make_unique<ComposingExpander>(
      std::shared_ptr<const Composition>(parts_, &*parts_->composition));
}

}  // namespace cortado
}  // namespace kaldi
