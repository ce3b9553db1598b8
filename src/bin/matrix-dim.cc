#include "matrix/kaldi-matrix.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints a matrix's rows and columns with a tab between them; for a table, after
each key.

Usage: matrix-dim [options] <matrix-in|matrix-rspecifier>
 e.g.: matrix-dim final.mat
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from] = po.Positional<1>(argc, argv);
    Output output("-");
    bool is_empty = true;
    const auto print = [&](const std::string &prefix,
                           const Matrix<float> &matrix) {
      output.Stream() << prefix << matrix.NumRows() << '\t' << matrix.NumCols()
                      << '\n';
      is_empty = false;
    };
    if (ParseRspecifier(from)) {
      for (const auto &[key, matrix] : ReadTable<Matrix<float>>(from))
        print(key + '\t', matrix);
    } else {
      print("", ReadKaldiObject<Matrix<float>>(from));
    }
    output.Close();
    if (is_empty) KALDI_WARN << "There are no matrices in " << from;
    return is_empty ? 1 : 0;
  });
}
