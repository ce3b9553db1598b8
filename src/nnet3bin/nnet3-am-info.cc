#include "hmm/transition-model.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  return RunProgram([&] {
    ParseOptions po(
        "Prints an acoustic model's dimensions and priors, then what "
        "nnet3-info\n"
        "prints.\n"
        "Usage: nnet3-am-info [options] <model>\n"
        " e.g.: nnet3-am-info final.mdl");
    const auto [model] = po.Positional<1>(argc, argv);
    TransitionModel transitions;
    nnet3::AmNnetSimple am_nnet;
    nnet3::ReadAcousticModel(model, &transitions, &am_nnet);
    WriteTo("-", [&](std::ostream &os) { os << am_nnet.Info(); });
    return 0;
  });
}
