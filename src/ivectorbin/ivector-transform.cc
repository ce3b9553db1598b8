#include "speaker/vector-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Another name for transform-vec: multiplies each vector by one matrix, such as
that of ivector-compute-lda. An extra column is an offset.

Usage: ivector-transform [options] <matrix> <vectors-rspecifier> \
         <vectors-wspecifier>
 e.g.: ivector-transform lda.mat scp:xvector.scp ark:projected.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [matrix, from, to] = po.Positional<3>(argc, argv);
    return TransformVectors(matrix, from, to) > 0 ? 0 : 1;
  });
}
