

#include "feat/feature-tables.h"
#include "feat/feature-transforms.h"
#include "matrix/linear-algebra.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-or-object.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Multiplies each frame by a matrix, such as an LDA or fMLLR transform: from a
table by utterance or by speaker, or one file. An extra column is an offset.

Usage: transform-feats [options] <transform-rspecifier-or-rxfilename> <feats-rspecifier> <feats-wspecifier>
 e.g.: transform-feats --utt2spk=ark:utt2spk ark:trans.1 scp:feats.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    std::string utt2spk;
    ParseOptions po(kUsage);
    po.Register(
        "utt2spk", &utt2spk,
        "Table of each utterance's speaker, if the transforms are by speaker");
    const auto arguments = po.Positional<3>(argc, argv);
    const std::string &name = arguments[0];

    TableOrObject<Matrix<float>> transforms(name, utt2spk);
    double log_determinant = 0, total = 0;
    int64 num_frames = 0;
    bool all_square = true;
    const UtteranceCounts counts = EditFeatures(
        arguments[1], arguments[2],
        [&](const std::string &key, Matrix<float> *feats) {
          const Matrix<float> *transform = transforms.Find(key);
          if (!transform) {
            KALDI_WARN << "Skipping utterance " << key
                       << ", which has no transform in " << name;
            return false;
          }
          if (feats->NumRows() == 0) return true;
          const int32 dim = feats->NumCols();
          if (!TransformAccepts(*transform, dim))
            KALDI_ERR << "The features have dimension " << dim
                      << " but the transform in " << name << " has "
                      << transform->NumCols()
                      << " columns; use the features and splicing it was "
                         "estimated on.";
          if (!AllFinite(transform->Elements()))
            KALDI_ERR << "The transform in " << name
                      << " holds an infinity or NaN; estimate it again.";
          if (num_frames == 0 || transforms.IsTable())
            log_determinant = LogAbsDeterminant(
                Matrix<double>(transform->View().ColRange(0, dim)));
          all_square &= transform->NumRows() == dim;
          total += log_determinant * feats->NumRows();
          num_frames += feats->NumRows();
          *feats = TransformFrames(*transform, *feats);
          return true;
        });
    if (num_frames > 0)
      KALDI_LOG << "Overall average " << (all_square ? "" : "[pseudo-]")
                << "logdet is " << total / static_cast<double>(num_frames)
                << " over " << num_frames << " frames.";
    KALDI_LOG << "Applied transform to " << counts.done << " utterances; "
              << counts.skipped << " had errors.";
    return counts.ExitStatus();
  });
}
