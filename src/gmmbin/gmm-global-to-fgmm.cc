
#include "gmm/full-gmm.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes a diagonal GMM as one with full covariances.

Usage: gmm-global-to-fgmm [options] <gmm-in> <full-gmm-out>
 e.g.: gmm-global-to-fgmm final.dubm final.ubm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(FullGmm(ReadKaldiObject<DiagGmm>(from)), to, binary);
    return 0;
  });
}
