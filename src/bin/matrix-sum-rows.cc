#include "matrix/kaldi-matrix.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns each matrix of a table into the sum of its rows.

Usage: matrix-sum-rows [options] <matrix-rspecifier> <vector-wspecifier>
 e.g.: matrix-sum-rows scp:feats.scp ark,t:-
)";

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<2>(argc, argv);

    SequentialTableReader<Matrix<float>> reader(from);
    TableWriter<Vector<float>> writer(to);
    int64 rows = 0;
    for (const auto &[key, matrix] : reader) {
      Vector<double> sum(matrix.NumCols());
      for (int32 r = 0; r < matrix.NumRows(); ++r)
        for (int32 c = 0; c < matrix.NumCols(); ++c) sum(c) += matrix(r, c);
      writer.Write(key, Vector<float>(sum.View()));
      rows += matrix.NumRows();
    }
    const int64 count = writer.Close();
    KALDI_LOG << "Summed rows " << count << " matrices, " << rows
              << " rows in total.";
    return count > 0 ? 0 : 1;
  });
}
