
#include "gmmam/model-stats.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Splits or merges a model's Gaussians, sharing them out by each pdf's frames.

Usage: gmm-mixup [options] <model-in> <occupancies> <model-out>
 e.g.: gmm-mixup --mix-up=4000 1.mdl 1.occs 2.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    MixUpOptions options;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.Register(&po);
    const auto [from, occupancies, to] = po.Positional<3>(argc, argv);
    auto model = ReadKaldiObject<GmmModel>(from);
    Rng rng;
    MixUp(options, ReadKaldiObject<Vector<float>>(occupancies), &rng, &model);
    WriteKaldiObject(model, to, binary);
    return 0;
  });
}
