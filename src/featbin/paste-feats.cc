
#include <algorithm>

#include "feat/feature-tables.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Puts the features of several tables side by side, such as MFCCs and pitch.

Usage: paste-feats [options] <feats-rspecifier> <feats-rspecifier> \
         [<feats-rspecifier>...] <feats-wspecifier>
 e.g.: paste-feats --length-tolerance=2 ark:mfcc.ark ark:pitch.ark \
         ark:both.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 tolerance = 0;
    ParseOptions po(kUsage);
    po.Register(
        "length-tolerance", &tolerance,
        "Cut to the shortest if the frames differ by no more; otherwise skip");
    po.RegisterIgnored("binary", true);
    const std::vector<std::string> arguments =
        po.Arguments(argc, argv, 3, argc + 3);
    std::vector<RandomAccessTableReader<Matrix<float>>> others(
        arguments.begin() + 1, arguments.end() - 1);
    const UtteranceCounts counts = EditFeatures(
        arguments[0], arguments.back(),
        [&](const std::string &key, Matrix<float> *feats) {
          std::vector<const Matrix<float> *> parts{feats};
          int32 shortest = feats->NumRows(), longest = shortest,
                dim = feats->NumCols();
          for (size_t i = 0; i < others.size(); ++i) {
            if (!others[i].HasKey(key)) {
              KALDI_WARN << "Skipping utterance " << key << ", which is not in "
                         << arguments[i + 1];
              return false;
            }
            parts.push_back(&others[i].Value(key));
            shortest = std::min(shortest, parts.back()->NumRows());
            longest = std::max(longest, parts.back()->NumRows());
            dim += parts.back()->NumCols();
          }
          if (shortest == 0 || longest - shortest > tolerance) {
            KALDI_WARN << "Skipping utterance " << key << ", which has from "
                       << shortest << " to " << longest
                       << " frames; see --length-tolerance.";
            return false;
          }
          Matrix<float> whole(shortest, dim);
          for (int32 t = 0; t < shortest; ++t) {
            float *out = whole.RowData(t);
            for (const Matrix<float> *part : parts)
              out = std::copy_n(part->RowData(t), part->NumCols(), out);
          }
          *feats = std::move(whole);
          return true;
        });
    KALDI_LOG << "Done " << counts.done << " utts, errors on "
              << counts.skipped;
    return counts.ExitStatus();
  });
}
