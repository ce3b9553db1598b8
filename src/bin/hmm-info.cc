#include <iostream>

#include "gmmam/gmm-model.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
The same program as am-info: it prints the sizes of a transition model.

Usage: hmm-info [options] <model>
 e.g.: hmm-info final.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    PrintTransitionInfo(
        ReadKaldiObject<TransitionModel>(po.Positional<1>(argc, argv)[0]),
        std::cout);
    return 0;
  });
}
