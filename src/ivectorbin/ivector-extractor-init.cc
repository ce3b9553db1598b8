
#include "ivector/extractor-training.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes the i-vector extractor that training starts from. It needs
--use-weights=false.

Usage: ivector-extractor-init [options] <full-gmm> <extractor-out>
 e.g.: ivector-extractor-init --ivector-dim=100 --use-weights=false \
         final.ubm 0.ie
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 dim = 400;
    bool use_weights = true;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("ivector-dim", &dim, "The dimension of the i-vectors");
    po.Register(
        "use-weights", &use_weights,
        "Let the weights depend on the i-vector; only false is supported");
    po.RegisterIgnored("num-iters", 2);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const auto ubm = ReadKaldiObject<FullGmm>(from);
    if (use_weights)
      KALDI_ERR << "Weights that depend on the i-vector are not supported; "
                   "give --use-weights=false, as the recipes do.";
    Rng rng;
    WriteKaldiObject(RandomExtractor(ubm, dim, &rng), to, binary);
    return 0;
  });
}
