#include "gmm/full-gmm-training.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes a GMM with full covariances as one with only their diagonals.

Usage: fgmm-global-to-gmm [options] <full-gmm-in> <gmm-out>
 e.g.: fgmm-global-to-gmm final.ubm final.dubm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(DiagonalOf(ReadKaldiObject<FullGmm>(from)), to, binary);
    return 0;
  });
}
