
#include "lat/lattice-tables.h"
#include "lat/word-align-lattice.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Moves the ends of arcs to the ends of words, so that lattices give word times.
The lexicon's phones must be marked with their position in the word.

Usage: lattice-align-words [options] <word-boundary-file> <model> \
         <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-align-words lang/phones/word_boundary.int final.mdl \
         ark:lat.ark ark:aligned.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    WordBoundaryInfoNewOpts options;
    float max_expand = 0.0f;
    bool output_error_lats = true;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("max-expand", &max_expand,
                "If positive, give up on a lattice that grows by more than "
                "this factor");
    po.Register("output-error-lats", &output_error_lats,
                "Also write lattices that could be aligned only in part");
    po.RegisterIgnored("test", false);
    const auto args = po.Positional<4>(argc, argv);
    const WordBoundaryInfo info(options, args[0]);
    const auto model = ReadKaldiObject<TransitionModel>(args[1]);
    const auto align = [&](FlatLattice *lattice) {
      return WordAlignLattice(*lattice, model, info,
                              MaxAlignedStates(max_expand, *lattice), lattice);
    };
    return AlignLatticeWords(args[2], args[3], align, args[0],
                             output_error_lats);
  });
}
