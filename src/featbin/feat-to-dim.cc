#include "matrix/general-matrix.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Writes the dimension of each utterance's features to a table, or that of the
first utterance with any frames to a file.

Usage: feat-to-dim [options] <feats-rspecifier> <dim-wspecifier-or-wxfilename>
 e.g.: feat-to-dim scp:feats.scp -
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<2>(argc, argv);
    SequentialTableReader<GeneralMatrix> reader(from);
    if (ParseWspecifier(to)) {
      TableWriter<int32> writer(to);
      for (const auto &[key, feats] : reader)
        writer.Write(key, feats.NumCols());
      writer.Close();
      return 0;
    }
    while (!reader.Done() && reader.Value().NumRows() == 0) reader.Next();
    if (reader.Done()) KALDI_ERR << "There are no features in " << from << ".";
    WriteTo(to,
            [&](std::ostream &os) { os << reader.Value().NumCols() << '\n'; });
    return 0;
  });
}
