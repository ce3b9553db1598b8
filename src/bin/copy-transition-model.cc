
#include "hmm/transition-model.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies a transition model, from a file of its own or from an acoustic model.

Usage: copy-transition-model [options] <model-in> <transition-model-out>
 e.g.: copy-transition-model final.mdl -
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = false;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write in binary");
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(ReadKaldiObject<TransitionModel>(from), to, binary);
    return 0;
  });
}
