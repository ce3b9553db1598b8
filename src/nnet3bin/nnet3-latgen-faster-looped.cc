#include "online2/nnet-latgen.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes features into lattices on the CPU, with a network that carries its state
from chunk to chunk, as in a live stream. Recurrent layers then need no extra
context, but must not look ahead.

Usage: nnet3-latgen-faster-looped [options] <model-in> \
         <fst-in|fsts-rspecifier> <feats-rspecifier> <lattice-wspecifier> \
         [<words-wspecifier> [<alignments-wspecifier>]]
 e.g.: nnet3-latgen-faster-looped --acoustic-scale=1.0 \
         --frame-subsampling-factor=3 final.mdl HCLG.fst scp:feats.scp \
         ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunNnetLatgen(&po, argc, argv, LatgenKind::kLooped);
  });
}
