#include "decoder/gmm-latgen.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes as gmm-latgen-faster does, but during the search exchanges the language
model that the graph was built with for another.

Usage: gmm-latgen-biglm-faster [options] <model-in> <fst-in|fsts-rspecifier> \
         <old-lm-fst> <new-lm-fst> <feats-rspecifier> <lattice-wspecifier> \
         [<words-wspecifier> [<alignments-wspecifier>]]
 e.g.: gmm-latgen-biglm-faster --acoustic-scale=0.083333 --beam=13 final.mdl \
         HCLG.fst small/G.fst large/G.fst ark:feats.ark ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunGmmBigLmLatgen(&po, argc, argv);
  });
}
