#include "feat/cmvn.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gives some dimensions of CMVN statistics a mean of 0 and a variance of 1, so
that normalisation leaves them alone.

Usage: modify-cmvn-stats [options] [<skip-dims>] <stats-rspecifier> \
         <stats-wspecifier>
 e.g.: modify-cmvn-stats 13:14:15 ark:cmvn.ark ark:-
)";

void MakeNeutral(const std::string &dims, Matrix<double> *stats) {
  if (stats->NumRows() != 2)
    KALDI_ERR << "CMVN statistics have two rows, not " << stats->NumRows()
              << "; make them with compute-cmvn-stats.";
  const int32 dim = stats->NumCols() - 1;
  const std::vector<uint8> skipped = ParseSkippedDims(dims, dim);
  for (int32 d = 0; d < dim; ++d) {
    if (!skipped[d]) continue;
    (*stats)(0, d) = 0;
    (*stats)(1, d) = (*stats)(0, dim);
  }
}

Matrix<double> MeansAndVariances(const Matrix<double> &stats) {
  const int32 dim = stats.NumCols() - 1;
  Matrix<double> moments(stats.View().ColRange(0, dim));
  moments.Scale(1 / stats(0, dim));
  for (int32 d = 0; d < dim; ++d)
    moments(1, d) -= moments(0, d) * moments(0, d);
  return moments;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool converts = false;
    ParseOptions po(kUsage);
    po.Register("convert-to-mean-and-var", &converts,
                "Write a row of means and a row of variances instead");
    std::vector<std::string> args = po.Arguments(argc, argv, 2, 3);
    if (args.size() == 2) args.insert(args.begin(), "");
    SequentialTableReader<Matrix<double>> reader(args[1]);
    TableWriter<Matrix<double>> writer(args[2]);
    for (; !reader.Done(); reader.Next()) {
      Matrix<double> &stats = reader.Value();
      WithEntryContext("Entry", reader.Key(), args[1],
                       [&] { MakeNeutral(args[0], &stats); });
      if (!converts)
        writer.Write(reader.Key(), stats);
      else if (stats(0, stats.NumCols() - 1) > 0)
        writer.Write(reader.Key(), MeansAndVariances(stats));
      else
        KALDI_WARN << "Skipping " << reader.Key()
                   << ", whose statistics count no frames";
    }
    const int64 count = writer.Close();
    KALDI_LOG << "Modified " << count << " sets of stats.";
    return count > 0 ? 0 : 1;
  });
}
