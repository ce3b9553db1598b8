
#include "gmmam/gmm-model.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies a GMM acoustic model.

Usage: gmm-copy [options] <model-in> <model-out>
 e.g.: gmm-copy --binary=false final.mdl final.txt
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.RegisterUnsupported("copy-am", true, "use copy-transition-model");
    po.RegisterUnsupported("copy-tm", true, "copy the whole model");
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(ReadKaldiObject<GmmModel>(from), to, binary);
    return 0;
  });
}
