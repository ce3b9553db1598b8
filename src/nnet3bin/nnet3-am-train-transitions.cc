#include "hmm/transition-counts.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Estimates a model's transition probabilities and priors from alignments.

Usage: nnet3-am-train-transitions [options] <model-in> \
         <alignments-rspecifier> <model-out>
 e.g.: nnet3-am-train-transitions init.mdl ark:ali.ark 0.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TransitionUpdateOptions options;
    bool binary = true, set_priors = true;
    float floor = 5e-6f;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("set-priors", &set_priors,
                "Also set the priors, by which decoders divide");
    po.Register("prior-floor", &floor, "The least prior of a pdf");
    const auto [from, alignments, to] = po.Positional<3>(argc, argv);
    TransitionModel transitions;
    AmNnetSimple am_nnet;
    ReadAcousticModel(from, &transitions, &am_nnet);
    Vector<double> counts(transitions.NumTransitionIds() + 1);
    for (const auto &entry : ReadTable<std::vector<int32>>(alignments))
      WithEntryContext("Utterance", entry.first, alignments, [&] {
        CountTransitions(transitions, AlignmentToPosterior(entry.second),
                         &counts);
      });
    if (counts.Sum() == 0)
      KALDI_ERR << "There are no frames in " << alignments
                << "; align the data first.";
    UpdateTransitions(options, counts, &transitions);
    if (set_priors) {
      CheckNumPdfs(transitions, am_nnet, from);
      am_nnet.SetPriorsFromCounts(CountsByPdf(transitions, counts), floor);
    }
    WriteAcousticModel(transitions, am_nnet, to, binary);
    return 0;
  });
}
