
#include "hmm/posterior.h"
#include "matrix/sparse-matrix.h"
#include "util/convert-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns posteriors into sparse matrices, with a row for each frame.

Usage: post-to-smat [options] <posteriors-rspecifier> \
         <sparse-matrix-wspecifier>
 e.g.: post-to-smat --dim=2088 ark:pdf_post.ark ark:targets.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 dim = -1;
    ParseOptions po(kUsage);
    po.Register("dim", &dim, "The number of columns; required");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (dim < 1)
      KALDI_ERR << "Give the number of columns for " << from << " with --dim.";
    const int64 count =
        ConvertTable<Posterior>(from, to, [&](const Posterior &post) {
          SparseMatrix matrix(dim);
          for (const auto &frame : post) matrix.AppendRow(frame);
          return matrix;
        });
    KALDI_LOG << "Done converting " << count
              << " posteriors into sparse matrices.";
    return count > 0 ? 0 : 1;
  });
}
