#include "nnet3am/am-nnet-simple.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  return RunProgram([&] {
    ParseOptions po(
        "Prints a network's context, nodes and components. --verbose=2 adds "
        "the\n"
        "singular values of the weights.\n"
        "Usage: nnet3-info [options] <raw-nnet-or-model>\n"
        " e.g.: nnet3-info 0.raw");
    const auto [model] = po.Positional<1>(argc, argv);
    const std::string info = nnet3::ReadNnet(model).Info();
    WriteTo("-", [&](std::ostream &os) { os << info; });
    return 0;
  });
}
