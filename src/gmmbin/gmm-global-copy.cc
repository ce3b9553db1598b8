#include "gmm/diag-gmm.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Copies a diagonal GMM, such as an i-vector extractor's final.dubm.

Usage: gmm-global-copy [options] <gmm-in> <gmm-out>
 e.g.: gmm-global-copy --binary=false final.dubm -
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write in binary");
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(ReadKaldiObject<DiagGmm>(from), to, binary);
    KALDI_LOG << "Written model to " << to;
    return 0;
  });
}
