
#include "decoder/gmm-latgen.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes features into lattices with a GMM acoustic model.

Usage: gmm-latgen-faster [options] <model-in> <fst-in|fsts-rspecifier> \
         <feats-rspecifier> <lattice-wspecifier> [<words-wspecifier> \
         [<alignments-wspecifier>]]
 e.g.: gmm-latgen-faster --acoustic-scale=0.083333 --beam=13 \
         --lattice-beam=6 final.mdl HCLG.fst ark:feats.ark ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunGmmLatgen(&po, argc, argv);
  });
}
