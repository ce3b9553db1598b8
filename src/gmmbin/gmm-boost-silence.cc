
#include "gmmam/gmm-model.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Multiplies the likelihoods of some phones' pdfs, so that alignments have more
of them.

Usage: gmm-boost-silence [options] <phones> <model-in> <model-out>
 e.g.: gmm-boost-silence --boost=1.25 1:2 final.mdl boosted.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float boost = 1.5f;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("boost", &boost, "The factor");
    const auto [phones, from, to] = po.Positional<3>(argc, argv);
    auto model = ReadKaldiObject<GmmModel>(from);
    model.BoostPhones(IntegerSet(phones, "the phones to boost"), boost);
    WriteKaldiObject(model, to, binary);
    return 0;
  });
}
