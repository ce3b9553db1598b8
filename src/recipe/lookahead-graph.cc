#include "recipe/lookahead-graph.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "fstext/fst-edits.h"
#include "fstext/lookahead-writer.h"
#include "lm/arpa-to-fst.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Labels = LookaheadGraphWriter::Labels;
using Words = LookaheadGraphWriter::Words;

int32 Renumbered(int32 word, const Labels &labels) {
  const auto found = labels.find(word);
  if (found == labels.end())
    KALDI_ERR << "The grammar has the label " << word
              << ", which is not in the table of words; use the one that it "
                 "was built with.";
  return found->second;
}

FlatFst ReadArpaAcceptor(const std::string &rxfilename, const Words &words,
                         const std::string &omitted) {
  std::unordered_map<std::string, int32> ids;
  for (const auto &[id, word] : words)
    if (word != omitted && word != "#0") ids.emplace(word, id);
  constexpr int32 kStart = -1, kEnd = -2, kBackoff = -3, kMostWarnings = 30;
  ids["<s>"] = kStart;
  ids["</s>"] = kEnd;
  const auto id_of = [&](std::string_view word) {
    const auto found = ids.find(std::string(word));
    return found == ids.end() ? std::nullopt : std::optional(found->second);
  };
  FlatFst acceptor =
      ArpaToFst(ArpaModel(rxfilename, {id_of, kStart, kEnd}, kMostWarnings,
                          /*add_suffixes=*/true),
                kBackoff);
  Project(Side::kOutput, &acceptor);
  return acceptor;
}

}  // namespace

LookaheadGraphWriter::LookaheadGraphWriter(const FlatFst &hcl, Words words,
                                           const std::string &hcl_wxfilename)
    : words_(std::move(words)),
      labels_(WriteLookaheadHcl(hcl, hcl_wxfilename)) {
  // The words that HCL lacks get numbers beyond all that it uses, which include
  // one for its final states.
  auto next = static_cast<int32>(labels_.size()) + 2;
  labels_.emplace(0, 0);
  for (const auto &entry : words_)
    next += labels_.emplace(entry.first, next).second ? 1 : 0;
}

void LookaheadGraphWriter::WriteGrammar(FlatFst grammar,
                                        const std::string &wxfilename) const {
  for (FlatArc &arc : grammar.arcs)
    arc.ilabel = Renumbered(arc.ilabel, labels_);
  SortArcs(Side::kInput, &grammar);
  WriteConstFst(grammar, wxfilename);
}

void LookaheadGraphWriter::WriteArpaGrammar(const std::string &arpa_rxfilename,
                                            const std::string &omitted_word,
                                            const std::string &wxfilename) {
  for (const auto &[id, word] : std::exchange(words_, {}))
    words_[labels_.at(id)] = word;
  WriteNgramFst(ReadArpaAcceptor(arpa_rxfilename, words_, omitted_word), words_,
                wxfilename);
}

void LookaheadGraphWriter::WriteWords(std::ostream &os) const {
  for (const auto &[id, word] : words_) os << word << ' ' << id << '\n';
}

void LookaheadGraphWriter::WriteRelabeling(std::ostream &os) const {
  for (const auto &[from, to] : labels_)
    if (from != 0) os << from << '\t' << to << '\n';
}

FlatFst ComposeWhole(const LookaheadFst &parts) {
  const auto expander = parts.NewExpander();
  FlatFst whole;
  whole.start = expander->Start();
  std::vector<FlatArc> arcs;
  for (int32 last = whole.start; whole.NumStates() <= last;) {
    whole.AddState(expander->Expand(whole.NumStates(), &arcs));
    for (const FlatArc &arc : arcs) {
      whole.AddArcToLastState(arc);
      last = std::max(last, arc.nextstate);
    }
  }
  Connect(&whole);
  return whole;
}

}  // namespace cortado
}  // namespace kaldi
