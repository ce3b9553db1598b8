#include "matrix/kaldi-matrix.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Joins matrices of features one after another in time.

Usage: concat-feats [options] <matrix-in> <matrix-in> [<matrix-in>...] \
         <matrix-out>
 e.g.: concat-feats mfcc.ark:14 mfcc.ark:5231 -
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write in binary");
    const std::vector<std::string> arguments =
        po.Arguments(argc, argv, 3, argc + 3);
    Matrix<float> whole;
    for (size_t i = 0; i + 1 < arguments.size(); ++i) {
      const auto part = ReadKaldiObject<Matrix<float>>(arguments[i]);
      if (part.NumRows() == 0) continue;
      const int32 rows = whole.NumRows();
      if (rows > 0 && part.NumCols() != whole.NumCols())
        KALDI_ERR << arguments[i] << " has dimension " << part.NumCols()
                  << " but those before it have " << whole.NumCols()
                  << "; join only features of one kind.";
      whole.Resize(rows + part.NumRows(), part.NumCols(), kCopyData);
      std::copy(part.Elements().begin(), part.Elements().end(),
                whole.RowData(rows));
    }
    WriteKaldiObject(whole, arguments.back(), binary);
    return 0;
  });
}
