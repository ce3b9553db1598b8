
#include "online2/nnet-latgen.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes features into lattices on the CPU. Chain models need
--acoustic-scale=1.0 and --frame-subsampling-factor=3.

Usage: nnet3-latgen-faster [options] <model-in> <fst-in|fsts-rspecifier> \
         <feats-rspecifier> <lattice-wspecifier> [<words-wspecifier> \
         [<alignments-wspecifier>]]
 e.g.: nnet3-latgen-faster --acoustic-scale=1.0 --frame-subsampling-factor=3 \
         final.mdl HCLG.fst scp:feats.scp ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunNnetLatgen(&po, argc, argv);
  });
}
