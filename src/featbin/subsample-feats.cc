#include <algorithm>
#include <limits>

#include "feat/feature-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Keeps every n-th frame or, with a negative n, repeats each frame -n times.

Usage: subsample-feats [options] <feats-rspecifier> <feats-wspecifier>
 e.g.: subsample-feats --n=3 scp:feats.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 n = 1, offset = 0;
    ParseOptions po(kUsage);
    po.Register(
        "n", &n,
        "Step between the frames kept; if negative, the number of repeats");
    po.Register("offset", &offset, "First frame to keep");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (n == 0 || offset < 0 || (n < 0 && offset != 0))
      KALDI_ERR << "--n must not be 0, and --offset must be 0 or, with a "
                   "positive --n, more.";

    const UtteranceCounts counts = EditFeatures(
        from, to, [&](const std::string &key, Matrix<float> *feats) {
          if (feats->NumRows() <= offset) {
            KALDI_WARN << "Skipping utterance " << key
                       << ", which would have no frames";
            return false;
          }
          const int64 available = feats->NumRows() - offset;
          const int64 rows =
              n > 0 ? DivideRoundingUp<int64>(available, n) : -available * n;
          if (rows > std::numeric_limits<int32>::max())
            KALDI_ERR << "--n=" << n << " makes too many frames.";
          Matrix<float> result(static_cast<int32>(rows), feats->NumCols());
          for (int32 t = 0; t < rows; ++t)
            std::copy_n(feats->RowData(n > 0 ? offset + t * n : -(t / n)),
                        feats->NumCols(), result.RowData(t));
          *feats = std::move(result);
          return true;
        });
    KALDI_LOG << "Processed " << counts.done << " feature matrices; "
              << counts.skipped << " with errors.";
    return counts.ExitStatus();
  });
}
