#include <algorithm>

#include "fstext/fst-edits.h"
#include "fstext/lookahead-fst.h"
#include "fstext/lookahead-writer.h"
#include "fstext/symbol-map.h"
#include "lm/arpa-to-fst.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the two parts of a lookahead graph, which decoders compose as they go.
Its HCL renumbers the words. A G.fst gets those numbers on its input only, and
an ARPA model on both sides, with a new table of words.

Usage: make-lookahead-graph [options] <hcl-in> <grammar-in> <words-in> \
         <hclr-out> <gr-out> <words-out>
 e.g.: make-lookahead-graph --arpa HCL.fst lm.arpa lang/words.txt HCLr.fst \
         Gr.fst words.txt
)";

using Labels = std::map<int32, int32>;
using Words = std::map<int32, std::string>;

// Gives the words that HCL lacks numbers beyond all that it uses, which include
// one for its final states.
void NumberTheRest(const Words &words, Labels *labels) {
  auto next = static_cast<int32>(labels->size()) + 2;
  labels->emplace(0, 0);
  for (const auto &entry : words)
    next += labels->emplace(entry.first, next).second ? 1 : 0;
}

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

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool is_arpa = false;
    std::string omitted, labels_out, whole_out, disambig_in;
    ParseOptions po(kUsage);
    po.Register("arpa", &is_arpa,
                "The grammar is an ARPA model, and becomes an ngram FST");
    po.Register("omit-word", &omitted,
                "With --arpa, skip the n-grams that have this word");
    po.Register("write-relabeling", &labels_out,
                "File to write each word's old and new number to");
    po.Register("write-composed", &whole_out,
                "File to write the whole HCLG.fst to");
    po.Register("disambig-syms", &disambig_in,
                "File of the input labels that --write-composed removes");
    const auto [hcl_in, grammar_in, words_in, hcl_out, grammar_out, words_out] =
        po.Positional<6>(argc, argv);
    if (!omitted.empty() && !is_arpa)
      KALDI_ERR << "--omit-word needs --arpa; for an FST, use fstrmsymbols.";

    const FlatFst hcl = ReadFlatFst(hcl_in);
    if (hcl.start == kNoState) KALDI_ERR << hcl_in << " is empty; rebuild it.";
    Words words;
    for (const auto &[word, id] : SymbolMap(words_in).Ids()) words[id] = word;
    Labels labels = WriteLookaheadHcl(hcl, hcl_out);
    NumberTheRest(words, &labels);

    if (is_arpa) {
      for (const auto &[id, word] : std::exchange(words, {}))
        words[labels.at(id)] = word;
      WriteNgramFst(ReadArpaAcceptor(grammar_in, words, omitted), words,
                    grammar_out);
    } else {
      FlatFst grammar = ReadFlatFst(grammar_in);
      for (FlatArc &arc : grammar.arcs)
        arc.ilabel = Renumbered(arc.ilabel, labels);
      SortArcs(Side::kInput, &grammar);
      WriteConstFst(grammar, grammar_out);
    }
    WriteTo(words_out, [&](std::ostream &os) {
      for (const auto &[id, word] : words) os << word << ' ' << id << '\n';
    });
    if (!labels_out.empty())
      WriteTo(labels_out, [&](std::ostream &os) {
        for (const auto &[from, to] : labels)
          if (from != 0) os << from << '\t' << to << '\n';
      });
    if (!whole_out.empty())
      WriteConstFst(ComposeWhole({hcl_out, grammar_out, disambig_in}),
                    whole_out);
    return 0;
  });
}
