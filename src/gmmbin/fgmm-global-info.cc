#include "gmm/full-gmm.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints the size of a GMM with full covariances.

Usage: fgmm-global-info [options] <full-gmm>
 e.g.: fgmm-global-info final.ubm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from] = po.Positional<1>(argc, argv);
    const Matrix<double> means = ReadKaldiObject<FullGmm>(from).means;
    WriteTo("-", [&](std::ostream &os) {
      os << "number of gaussians " << means.NumRows() << "\nfeature dimension "
         << means.NumCols() << '\n';
    });
    return 0;
  });
}
