#include "hmm/posterior.h"
#include "matrix/kaldi-vector.h"
#include "util/convert-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the total of each frame's posteriors. After weight-silence-post, these
are weights that discount silence.

Usage: post-to-weights [options] <posteriors-rspecifier> <vectors-wspecifier>
 e.g.: post-to-weights ark:post.ark ark:weights.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const int64 count =
        ConvertTable<Posterior>(from, to, [](const Posterior &post) {
          Vector<float> totals(static_cast<int32>(post.size()));
          for (int32 t = 0; t < totals.Dim(); ++t)
            for (const auto &entry : post[t]) totals(t) += entry.second;
          return totals;
        });
    KALDI_LOG << "Done converting " << count << " posteriors to weights.";
    return count > 0 ? 0 : 1;
  });
}
