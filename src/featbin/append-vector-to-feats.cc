#include "feat/feature-tables.h"
#include "feat/paste-frames.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Appends an utterance's vector, such as its i-vector, to each of its frames.

Usage: append-vector-to-feats [options] <feats-rspecifier> \
         <vector-rspecifier> <feats-wspecifier>
   or: append-vector-to-feats [options] <matrix-in> <vector-in> <matrix-out>
 e.g.: append-vector-to-feats scp:feats.scp ark:ivectors.ark ark:-
)";

Matrix<float> WithVector(const Matrix<float> &feats,
                         const Vector<float> &vector) {
  constexpr int32 kSameRow = 0;  // a stride
  return PasteFrames(
      {feats, {vector.Data(), feats.NumRows(), vector.Dim(), kSameRow}});
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write a single file in binary");
    const auto args = po.Positional<3>(argc, argv);
    if (!AreBothTables(args[0], args[2])) {
      const auto feats = ReadKaldiObject<Matrix<float>>(args[0]);
      WriteKaldiObject(
          WithVector(feats, ReadKaldiObject<Vector<float>>(args[1])), args[2],
          binary);
      KALDI_LOG << "Wrote appended features to " << args[2];
      return 0;
    }
    RandomAccessTableReader<Vector<float>> vectors(args[1]);
    const UtteranceCounts counts = EditFeatures(
        args[0], args[2], [&](const std::string &key, Matrix<float> *feats) {
          if (!vectors.HasKey(key)) {
            KALDI_WARN << "Skipping utterance " << key << ", which is not in "
                       << args[1];
            return false;
          }
          *feats = WithVector(*feats, vectors.Value(key));
          return true;
        });
    KALDI_LOG << "Done " << counts.done << " utts, errors on "
              << counts.skipped;
    return counts.ExitStatus();
  });
}
