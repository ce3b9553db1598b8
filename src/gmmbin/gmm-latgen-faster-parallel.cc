
#include "decoder/gmm-latgen.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
The same program as gmm-latgen-faster, under the name that scripts use with
--num-threads.

Usage: gmm-latgen-faster-parallel [options] <model-in> \
         <fst-in|fsts-rspecifier> <feats-rspecifier> <lattice-wspecifier> \
         [<words-wspecifier> [<alignments-wspecifier>]]
 e.g.: gmm-latgen-faster-parallel --num-threads=8 --acoustic-scale=0.083333 \
         final.mdl HCLG.fst ark:feats.ark ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunGmmLatgen(&po, argc, argv);
  });
}
