#include "feat/feature-tables.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Delays features by some frames, and keeps their number by repeating the first or
the last.

Usage: shift-feats [options] <feats-rspecifier> <feats-wspecifier>
   or: shift-feats [options] <matrix-in> <matrix-out>
 e.g.: shift-feats --shift=-1 scp:feats.scp ark:-
)";

Matrix<float> Delayed(const Matrix<float> &feats, int64 delay) {
  Matrix<float> result(feats.NumRows(), feats.NumCols());
  for (int32 t = 0; t < feats.NumRows(); ++t) {
    const auto source = static_cast<int32>(
        std::clamp<int64>(t - delay, 0, feats.NumRows() - 1));
    std::copy_n(feats.RowData(source), feats.NumCols(), result.RowData(t));
  }
  return result;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 shift = 0;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("shift", &shift, "Frames of delay; may be negative");
    po.Register("binary", &binary, "Write a single file in binary");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (!AreBothTables(from, to)) {
      const auto feats = ReadKaldiObject<Matrix<float>>(from);
      if (feats.NumRows() == 0)
        KALDI_ERR << "There are no frames in " << from << ".";
      WriteKaldiObject(Delayed(feats, shift), to, binary);
      return 0;
    }
    const UtteranceCounts counts = EditFeatures(
        from, to, [&](const std::string &key, Matrix<float> *feats) {
          if (feats->NumRows() == 0)
            KALDI_WARN << "Skipping utterance " << key
                       << ", which has no frames";
          *feats = Delayed(*feats, shift);
          return feats->NumRows() > 0;
        });
    KALDI_LOG << "Shifted " << counts.done << " features by " << shift
              << " frames; " << counts.skipped << " with errors.";
    return counts.ExitStatus();
  });
}
