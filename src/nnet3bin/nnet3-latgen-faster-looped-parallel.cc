#include "online2/nnet-latgen.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
The same program as nnet3-latgen-faster-looped, under the name that scripts use
for several threads.

Usage: nnet3-latgen-faster-looped-parallel [options] <model-in> \
         <fst-in|fsts-rspecifier> <feats-rspecifier> <lattice-wspecifier> \
         [<words-wspecifier> [<alignments-wspecifier>]]
 e.g.: nnet3-latgen-faster-looped-parallel --num-threads=8 \
         --acoustic-scale=1.0 --frame-subsampling-factor=3 final.mdl HCLG.fst \
         scp:feats.scp ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunNnetLatgen(&po, argc, argv, LatgenKind::kLooped);
  });
}
