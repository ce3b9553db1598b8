#include <iostream>

#include "gmmam/gmm-model.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints the sizes of a GMM acoustic model.

Usage: gmm-info [options] <model>
 e.g.: gmm-info final.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto model =
        ReadKaldiObject<GmmModel>(po.Positional<1>(argc, argv)[0]);
    PrintTransitionInfo(model.transitions, std::cout);
    std::cout << "feature dimension " << model.Dim() << "\nnumber of gaussians "
              << model.NumGauss() << '\n';
    return 0;
  });
}
