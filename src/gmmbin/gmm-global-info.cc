#include "gmm/diag-gmm.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Prints the size of a diagonal GMM.

Usage: gmm-global-info [options] <gmm>
 e.g.: gmm-global-info final.dubm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from] = po.Positional<1>(argc, argv);
    const auto gmm = ReadKaldiObject<DiagGmm>(from);
    WriteTo("-", [&](std::ostream &os) {
      os << "number of gaussians " << gmm.NumGauss() << "\nfeature dimension "
         << gmm.Dim() << '\n';
    });
    return 0;
  });
}
