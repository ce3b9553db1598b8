#include "online2/nnet-latgen.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes features into lattices on the CPU, composing the two parts of a graph
from utils/mkgraph_lookahead.sh as it goes. Chain models need
--acoustic-scale=1.0 and --frame-subsampling-factor=3.

Usage: nnet3-latgen-faster-lookahead [options] <model-in> <hcl-fst-in> \
         <g-fst-in> <disambig-syms-in> <feats-rspecifier> \
         <lattice-wspecifier> [<words-wspecifier> [<alignments-wspecifier>]]
 e.g.: nnet3-latgen-faster-lookahead --acoustic-scale=1.0 \
         --frame-subsampling-factor=3 final.mdl HCLr.fst Gr.fst \
         disambig_tid.int scp:feats.scp ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunNnetLatgen(&po, argc, argv, LatgenKind::kLookahead);
  });
}
