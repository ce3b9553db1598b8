
#include "gmmam/gmm-model.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Applies a linear or an affine transform to a model's means.

Usage: gmm-transform-means [options] <transform> <model-in> <model-out>
 e.g.: gmm-transform-means mllt.mat 2.mdl 3.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const auto [transform, from, to] = po.Positional<3>(argc, argv);
    auto model = ReadKaldiObject<GmmModel>(from);
    model.TransformMeans(ReadKaldiObject<Matrix<float>>(transform));
    WriteKaldiObject(model, to, binary);
    return 0;
  });
}
