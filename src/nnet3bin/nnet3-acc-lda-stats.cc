
#include "nnet3train/lda-accumulation.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Accumulates LDA statistics of a network's output over frame-level examples, for
nnet-get-feature-transform.

Usage: nnet3-acc-lda-stats [options] <raw-nnet-in> <egs-rspecifier> \
         <lda-stats-out>
 e.g.: nnet3-acc-lda-stats configs/init.raw ark:egs.1.ark 1.lda_stats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LdaAccumulationOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [nnet, examples, stats] = po.Positional<3>(argc, argv);
    AccumulateLdaStats<NnetExample>(options, nnet, examples, stats);
    return 0;
  });
}
