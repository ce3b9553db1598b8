
#include "matrix/kaldi-matrix.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds matrices: those with one key in several tables, all of one table, or those
of several files.

Usage: matrix-sum [options] <rspecifier> [<rspecifier>...] <wspecifier>
   or: matrix-sum [options] <rspecifier> <matrix-out>
   or: matrix-sum [options] <matrix-in> [<matrix-in>...] <matrix-out>
 e.g.: matrix-sum --binary=false scp:cmvn.scp global_cmvn.stats
)";

class Sum {
 public:
  void Add(const Matrix<double> &matrix, double scale) {
    if (count_++ == 0) total_.Resize(matrix.NumRows(), matrix.NumCols());
    if (matrix.NumRows() != total_.NumRows() ||
        matrix.NumCols() != total_.NumCols())
      KALDI_ERR << "It is " << matrix.NumRows() << " by " << matrix.NumCols()
                << ", but the first is " << total_.NumRows() << " by "
                << total_.NumCols() << '.';
    total_.AddMat(scale, matrix);
  }
  int64 Count() const { return count_; }
  Matrix<float> Result(bool average) {
    if (average && count_ > 0) total_.Scale(1 / static_cast<double>(count_));
    return Matrix<float>(total_.View());
  }

 private:
  Matrix<double> total_;
  int64 count_ = 0;
};

int SumTables(const std::vector<std::string> &inputs, const std::string &to,
              float first_scale, float other_scale, bool average) {
  std::vector<RandomAccessTableReader<Matrix<double>>> others(
      inputs.begin() + 1, inputs.end());
  TableWriter<Matrix<float>> writer(to);
  for (const auto &entry : ReadTable<Matrix<double>>(inputs[0])) {
    const std::string &key = entry.first;
    Sum sum;
    sum.Add(entry.second, first_scale);
    for (size_t i = 0; i < others.size(); ++i) {
      if (others[i].HasKey(key))
        WithEntryContext("Matrix", key, inputs[i + 1],
                         [&] { sum.Add(others[i].Value(key), other_scale); });
      else
        KALDI_WARN << "There is no matrix for " << key << " in "
                   << inputs[i + 1];
    }
    writer.Write(key, sum.Result(average));
  }
  return writer.Close() > 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool average = false;
    float first_scale = 1, other_scale = 1;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("average", &average, "Divide by the number of matrices");
    po.Register("scale1", &first_scale, "Multiplies the first table");
    po.Register("scale2", &other_scale, "Multiplies the other tables");
    std::vector<std::string> inputs = po.Arguments(argc, argv, 2, argc + 2);
    const std::string to = inputs.back();
    inputs.pop_back();
    if (ParseWspecifier(to))
      return SumTables(inputs, to, first_scale, other_scale, average);
    if (first_scale != 1 || other_scale != 1)
      KALDI_ERR
          << "--scale1 and --scale2 apply only when the output is a table.";
    Sum sum;
    for (const std::string &input : inputs) {
      if (!ParseRspecifier(input)) {
        const auto matrix = ReadKaldiObject<Matrix<double>>(input);
        WithEntryContext("The matrix", "in", input,
                         [&] { sum.Add(matrix, 1); });
        continue;
      }
      for (const auto &entry : ReadTable<Matrix<double>>(input))
        WithEntryContext("Matrix", entry.first, input,
                         [&] { sum.Add(entry.second, 1); });
    }
    if (sum.Count() == 0)
      KALDI_ERR << "There are no matrices in " << inputs[0] << '.';
    WriteKaldiObject(sum.Result(average), to, binary);
    KALDI_LOG << "Summed " << sum.Count() << " matrices.";
    return 0;
  });
}
