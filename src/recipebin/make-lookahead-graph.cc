#include "fstext/lookahead-writer.h"
#include "fstext/symbol-map.h"
#include "recipe/lookahead-graph.h"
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
    LookaheadGraphWriter::Words words;
    for (const auto &[word, id] : SymbolMap(words_in).Ids()) words[id] = word;
    LookaheadGraphWriter writer(hcl, std::move(words), hcl_out);
    if (is_arpa)
      writer.WriteArpaGrammar(grammar_in, omitted, grammar_out);
    else
      writer.WriteGrammar(ReadFlatFst(grammar_in), grammar_out);
    WriteTo(words_out, [&](std::ostream &os) { writer.WriteWords(os); });
    if (!labels_out.empty())
      WriteTo(labels_out,
              [&](std::ostream &os) { writer.WriteRelabeling(os); });
    if (!whole_out.empty())
      WriteConstFst(ComposeWhole({hcl_out, grammar_out, disambig_in}),
                    whole_out);
    return 0;
  });
}
