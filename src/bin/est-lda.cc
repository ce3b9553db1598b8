
#include "transform/lda-estimate.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/stats-files.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Estimates the linear transform that best tells the classes of acc-lda apart.

Usage: est-lda [options] <matrix-out> <stats-in> [<stats-in>...]
 e.g.: est-lda --dim=40 lda.mat lda.1.acc lda.2.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    auto options = FeatureTransformOptions::PlainLda(40);
    bool allow_large = false;
    std::string full_file;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("dim", &options.dim, "Dimensions to keep");
    po.Register("remove-offset", &options.remove_offset,
                "Add a column that gives the output a mean of zero");
    po.Register(
        "within-class-factor", &options.within_class_factor,
        "Below 1, shrinks the directions that do not tell classes apart");
    po.Register("allow-large-dim", &allow_large,
                "Allow as many dimensions as classes, or more");
    po.Register("write-full-matrix", &full_file,
                "File to write the transform with all its rows to");
    const std::vector<std::string> arguments =
        po.Arguments(argc, argv, 2, argc + 2);
    const LdaEstimate stats = ReadLdaStats(AfterFirst(arguments));
    if (options.dim >= stats.NumClasses() && !allow_large)
      KALDI_ERR << "--dim=" << options.dim << " is too many for "
                << stats.NumClasses()
                << " classes; lower it, or give --allow-large-dim=true.";
    WriteKaldiObject(stats.FeatureTransform(options), arguments[0], binary);
    stats.LogSeparations(options.dim);
    options.dim = -1;
    if (!full_file.empty())
      WriteKaldiObject(stats.FeatureTransform(options), full_file, binary);
    return 0;
  });
}
