#include "feat/feature-tables.h"
#include "feat/paste-frames.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Puts the features of several tables or files side by side, such as MFCCs and
pitch.

Usage: paste-feats [options] <feats-rspecifier> <feats-rspecifier> \
         [<feats-rspecifier>...] <feats-wspecifier>
   or: paste-feats [options] <matrix-in> <matrix-in> [<matrix-in>...] \
         <matrix-out>
 e.g.: paste-feats --length-tolerance=2 ark:mfcc.ark ark:pitch.ark \
         ark:both.ark
)";

using Parts = std::vector<MatrixView<const float>>;

// Warns if they do not.
bool LengthsAgree(const std::string &name, const Parts &parts,
                  int32 tolerance) {
  const auto [shortest, longest] =
      std::minmax_element(parts.begin(), parts.end(),
                          [](auto a, auto b) { return a.rows < b.rows; });
  if (shortest->rows > 0 && longest->rows - shortest->rows <= tolerance)
    return true;
  KALDI_WARN << "Skipping " << name << ", which has from " << shortest->rows
             << " to " << longest->rows << " frames; see --length-tolerance.";
  return false;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 tolerance = 0;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register(
        "length-tolerance", &tolerance,
        "Cut to the shortest if the frames differ by no more; otherwise skip");
    po.Register("binary", &binary, "Write a single file in binary");
    const std::vector<std::string> arguments =
        po.Arguments(argc, argv, 3, argc + 3);
    if (!AreBothTables(arguments[0], arguments.back())) {
      std::vector<Matrix<float>> matrices(arguments.size() - 1);
      for (size_t i = 0; i < matrices.size(); ++i)
        ReadKaldiObject(arguments[i], &matrices[i]);
      const Parts parts(matrices.begin(), matrices.end());
      if (!LengthsAgree(arguments.back(), parts, tolerance)) return 1;
      WriteKaldiObject(PasteFrames(parts), arguments.back(), binary);
      return 0;
    }
    std::vector<RandomAccessTableReader<Matrix<float>>> others(
        arguments.begin() + 1, arguments.end() - 1);
    const UtteranceCounts counts = EditFeatures(
        arguments[0], arguments.back(),
        [&](const std::string &key, Matrix<float> *feats) {
          Parts parts{feats->View()};
          for (size_t i = 0; i < others.size(); ++i) {
            if (!others[i].HasKey(key)) {
              KALDI_WARN << "Skipping utterance " << key << ", which is not in "
                         << arguments[i + 1];
              return false;
            }
            parts.push_back(others[i].Value(key));
          }
          if (!LengthsAgree("utterance " + key, parts, tolerance)) return false;
          *feats = PasteFrames(parts);
          return true;
        });
    KALDI_LOG << "Done " << counts.done << " utts, errors on "
              << counts.skipped;
    return counts.ExitStatus();
  });
}
