#include "hmm/transition-model.h"
#include "nnet3/nnet-edits.h"
#include "nnet3/nnet-utils.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  return RunProgram([&] {
    ParseOptions po(
        "Copies an acoustic model, with optional changes to its network.\n"
        "Usage: nnet3-am-copy [options] <model-in> <model-out>\n"
        " e.g.: nnet3-am-copy --set-raw-nnet=2.raw 1.mdl 2.mdl");
    bool binary = true, raw = false;
    std::string raw_nnet;
    nnet3::NnetEditOptions changes;
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("raw", &raw,
                "Write only the network, without transition model and priors");
    po.Register(
        "set-raw-nnet", &raw_nnet,
        "A network to put in place of the model's, before any other change");
    // It would change only a type of component that reading refuses.
    po.RegisterIgnored("convert-repeated-to-block", false);
    changes.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);

    TransitionModel transitions;
    nnet3::AmNnetSimple am_nnet;
    nnet3::ReadAcousticModel(from, &transitions, &am_nnet);
    nnet3::Nnet &nnet = am_nnet.GetNnet();
    if (!raw_nnet.empty()) nnet = nnet3::ReadNnet(raw_nnet);
    changes.ApplyConfigAndLearningRate(&nnet);
    changes.ApplyEdits(&nnet);
    changes.ApplyScale(&nnet);
    if (changes.prepare_for_test) nnet3::PrepareForTest(&nnet);

    if (raw) {
      WriteKaldiObject(nnet, to, binary);
    } else {
      try {
        am_nnet.SetContext();
      } catch (...) {
        RethrowWithContext("The network from " +
                           (raw_nnet.empty() ? from : raw_nnet));
      }
      nnet3::WriteAcousticModel(transitions, am_nnet, to, binary);
    }
    KALDI_LOG << "Copied neural net from " << from << " to "
              << (raw ? "raw format as " : "") << to;
    return 0;
  });
}
