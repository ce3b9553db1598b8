#include "hmm/transition-model.h"
#include "nnet3am/am-nnet-simple.h"
#include "tree/context-dep.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  return RunProgram([&] {
    ParseOptions po(
        "Joins a raw network and a transition model into an acoustic model "
        "without\n"
        "priors. The transition model is built from a tree and a topology, or\n"
        "taken from the start of any model file.\n"
        "Usage: nnet3-am-init [options] <tree> <topology> <raw-nnet> "
        "<model-out>\n"
        "   or: nnet3-am-init [options] <transition-model> <raw-nnet> "
        "<model-out>\n"
        " e.g.: nnet3-am-init 0.trans_mdl 0.raw 0.mdl");
    bool binary = true;
    po.Register("binary", &binary, "Write binary instead of text");
    const std::vector<std::string> args = po.Arguments(argc, argv, 3, 4);
    const std::string &raw_nnet = args[args.size() - 2];

    TransitionModel transitions;
    if (args.size() == 3) {
      ReadKaldiObject(args[0], &transitions);
    } else {
      const auto tree = ReadKaldiObject<ContextDependency>(args[0]);
      const auto topology = ReadKaldiObject<HmmTopology>(args[1]);
      try {
        transitions = TransitionModel(tree, topology);
      } catch (...) {
        RethrowWithContext("The tree " + args[0] + " and topology " + args[1]);
      }
    }
    nnet3::Nnet nnet = nnet3::ReadNnet(raw_nnet);
    nnet3::AmNnetSimple am_nnet;
    try {
      am_nnet.SetNnet(std::move(nnet));
    } catch (...) {
      RethrowWithContext("The network from " + raw_nnet);
    }
    // Not an error: recipes may add the output layer afterwards.
    if (am_nnet.NumPdfs() != transitions.NumPdfs())
      KALDI_WARN << raw_nnet << " has " << am_nnet.NumPdfs() << " outputs but "
                 << args[0] << " has " << transitions.NumPdfs()
                 << " pdfs; the model cannot decode until they agree.";
    nnet3::WriteAcousticModel(transitions, am_nnet, args.back(), binary);
    KALDI_LOG << "Initialized an acoustic model and wrote it to "
              << args.back();
    return 0;
  });
}
