
#include "matrix/packed-matrix.h"
#include "transform/lda-estimate.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Estimates, from LDA statistics, the fixed transform at the input of a network.

Usage: nnet-get-feature-transform [options] <matrix-out> <lda-stats-in> \
         [<lda-stats-in> ...]
 e.g.: nnet-get-feature-transform lda.mat lda_stats
)";

void WriteLowerTriangle(const Matrix<double> &matrix,
                        const std::string &wxfilename, bool binary) {
  WriteTo(wxfilename, [&](std::ostream &os) {
    InitKaldiOutputStream(os, binary);
    WriteSymmetricMatrix(os, binary, Matrix<float>(matrix.View()));
  });
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    FeatureTransformOptions options;
    bool binary = true;
    std::string cholesky_file, covariance_file;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("binary", &binary, "Write in binary");
    po.Register(
        "write-cholesky", &cholesky_file,
        "A file for the Cholesky factor of the covariance within classes");
    po.Register("write-within-covar", &covariance_file,
                "A file for the covariance within classes");
    const std::vector<std::string> args = po.Arguments(argc, argv, 2, argc);
    const LdaEstimate stats = ReadLdaStats({&args[1], args.size() - 1});
    WriteKaldiObject(stats.FeatureTransform(options), args[0], binary);
    if (!cholesky_file.empty())
      WriteLowerTriangle(stats.WithinClassCholesky(), cholesky_file, binary);
    if (!covariance_file.empty())
      WriteLowerTriangle(stats.WithinClassCovariance(), covariance_file,
                         binary);
    return 0;
  });
}
