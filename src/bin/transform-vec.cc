#include "speaker/vector-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Multiplies each vector by one matrix. An extra column is an offset.

Usage: transform-vec [options] <matrix> <vectors-rspecifier> \
         <vectors-wspecifier>
 e.g.: transform-vec pca.mat scp:xvector.scp ark:projected.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [matrix, from, to] = po.Positional<3>(argc, argv);
    return TransformVectors(matrix, from, to) > 0 ? 0 : 1;
  });
}
