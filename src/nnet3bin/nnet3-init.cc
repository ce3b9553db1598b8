#include "nnet3/nnet-edits.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  return RunProgram([&] {
    ParseOptions po(
        "Builds a raw network with random parameters from a config file, or "
        "adds\n"
        "the config's nodes and components to an existing network.\n"
        "Usage: nnet3-init [options] [<existing-model-in>] <config-in> "
        "<raw-nnet-out>\n"
        " e.g.: nnet3-init --srand=1 configs/final.config 0.raw");
    bool binary = true;
    int32 seed = 0;
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("srand", &seed, "Seed for the initial parameters");
    const std::vector<std::string> args = po.Arguments(argc, argv, 2, 3);

    nnet3::Nnet nnet;
    if (args.size() == 3) nnet = nnet3::ReadNnet(args[0]);
    nnet3::ReadNnetConfig(args[args.size() - 2], seed, &nnet);
    WriteKaldiObject(nnet, args.back(), binary);
    KALDI_LOG << "Initialized raw neural net and wrote it to " << args.back();
    return 0;
  });
}
