#include "matrix/general-matrix.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Writes each utterance's number of frames, or without a table prints the total.

Usage: feat-to-len [options] <feats-rspecifier> [<length-wspecifier>]
 e.g.: feat-to-len scp:feats.scp ark,t:utt2num_frames
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<1, 1>(argc, argv);
    SequentialTableReader<GeneralMatrix> reader(from);
    TableWriter<int32> writer(to);
    int64 total = 0;
    for (const auto &[key, feats] : reader) {
      writer.Write(key, feats.NumRows());
      total += feats.NumRows();
    }
    writer.Close();
    if (to.empty())
      WriteTo("-", [&](std::ostream &os) { os << total << '\n'; });
    return 0;
  });
}
