
#include "feat/paired-tables.h"
#include "transform/affine-transforms.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Estimates the transform to the principal components of features or vectors.

Usage: est-pca [options] <feats-rspecifier> <matrix-out>
 e.g.: est-pca --dim=40 --normalize-mean=true --normalize-variance=true \
         ark:spliced.ark final.mat
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    PcaOptions options;
    bool read_vectors = false;
    std::string full_file;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("dim", &options.dim, "Dimensions to keep; -1 for all");
    po.Register("normalize-mean", &options.normalize_mean,
                "Add a column that gives the output a mean of zero");
    po.Register("normalize-variance", &options.normalize_variance,
                "Give each output a variance of one");
    po.Register("read-vectors", &read_vectors,
                "The table holds vectors instead of features");
    po.Register("write-full-matrix", &full_file,
                "File to write the transform with all its rows to");
    const auto [from, to] = po.Positional<2>(argc, argv);
    PcaStats stats;
    if (read_vectors) {
      for (const auto &entry : ReadTable<Vector<float>>(from))
        WithEntryContext("Vector", entry.first, from, [&] {
          stats.Accumulate({entry.second.Data(), 1, entry.second.Dim()});
        });
    } else {
      ForEachUtterance(
          from, [&](const std::string & /*key*/, const Matrix<float> &feats) {
            stats.Accumulate(feats);
            return true;
          });
    }
    WriteKaldiObject(stats.Transform(options), to, binary);
    options.dim = -1;
    if (!full_file.empty())
      WriteKaldiObject(stats.Transform(options), full_file, binary);
    return 0;
  });
}
