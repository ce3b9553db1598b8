#include "matrix/kaldi-vector.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Multiplies a vector, or each of a table, by a number.

Usage: vector-scale [options] <vector-rspecifier> <vector-wspecifier>
   or: vector-scale [options] <vector-rxfilename> <vector-wxfilename>
 e.g.: vector-scale --scale=-1 mean.vec -
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = false;
    float scale = 1;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write a single file in binary");
    po.Register("scale", &scale, "Multiplier for every element");
    const auto [from, to] = po.Positional<2>(argc, argv);
    CopyObjects<Vector<float>>(
        from, to, binary, [&](Vector<float> *vector) { vector->Scale(scale); });
    return 0;
  });
}
