#include "hmm/transition-model.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Sets a model's priors in proportion to a vector, which is usually the sum of
the network's posteriors over some training frames.

Usage: nnet3-am-adjust-priors [options] <model-in> <vector> <model-out>
 e.g.: nnet3-am-adjust-priors combined.mdl post.vec final.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    float floor = 1e-15f;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("prior-floor", &floor, "The least prior of a pdf");
    const auto [from, counts_file, to] = po.Positional<3>(argc, argv);
    TransitionModel transitions;
    AmNnetSimple am_nnet;
    ReadAcousticModel(from, &transitions, &am_nnet);
    const auto counts = ReadKaldiObject<Vector<double>>(counts_file);
    try {
      am_nnet.SetPriorsFromCounts(counts, floor);
    } catch (const KaldiFatalError &) {
      RethrowWithContext("Priors for " + from + " from " + counts_file);
    }
    WriteAcousticModel(transitions, am_nnet, to, binary);
    KALDI_LOG << "Set the priors and wrote the model to " << to;
    return 0;
  });
}
