#include "lat/alignment-lexicon.h"
#include "lat/lattice-tables.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Moves the ends of arcs to the ends of words, by looking the words up. Unlike
lattice-align-words, it needs no marks of position on the phones.

Usage: lattice-align-words-lexicon [options] <lexicon> <model> \
         <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-align-words-lexicon lang/phones/align_lexicon.int final.mdl \
         ark:lat.ark ark:aligned.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LexiconAlignOptions options;
    bool writes_faulty = true, writes_input_if_empty = false;
    ParseOptions po(kUsage);
    po.Register("partial-word-label", &options.partial_word_label,
                "The id for a last word that is cut off before its own");
    po.Register("reorder", &options.reorder,
                "Self-loops follow the forward transitions");
    po.Register("max-expand", &options.max_expand,
                "If positive, give up beyond this many states for each phone");
    po.Register("output-error-lats", &writes_faulty,
                "Also write lattices that could be aligned only in part");
    po.Register("output-if-empty", &writes_input_if_empty,
                "Write a lattice unchanged if none of it could be aligned");
    po.RegisterIgnored("test", false);
    po.RegisterIgnored("allow-duplicate-paths", false);
    const auto [lexicon_file, model_file, from, to] =
        po.Positional<4>(argc, argv);
    const AlignmentLexicon lexicon(lexicon_file);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const auto align = [&](FlatLattice *lattice) {
      return lexicon.Align(*lattice, model, options, lattice);
    };
    return AlignLatticeWords(from, to, align, lexicon_file, writes_faulty,
                             writes_input_if_empty);
  });
}
