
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
    int64 num_partial = 0;
    const LatticeCounts counts = EditLattices(
        args[2], args[3], [&](const std::string &key, FlatLattice *lattice) {
          if (!WordAlignLattice(*lattice, model, info,
                                MaxAlignedStates(max_expand, *lattice),
                                lattice)) {
            KALDI_WARN << "Lattice for " << key
                       << " did not align correctly: it ends inside a word, "
                          "outgrew --max-expand, or does not fit "
                       << args[0];
            if (!output_error_lats) return false;
            num_partial += lattice->Empty() ? 0 : 1;
          }
          return HasPaths(key, *lattice);
        });
    const LatticeCounts whole{counts.done - num_partial,
                              counts.failed + num_partial};
    KALDI_LOG << "Successfully aligned " << whole.done << " lattices; "
              << whole.failed << " had errors.";
    return whole.done > whole.failed ? 0 : 1;
  });
}
