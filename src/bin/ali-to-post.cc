
#include "hmm/posterior.h"
#include "util/convert-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns alignments into posteriors, with weight 1 at each frame.

Usage: ali-to-post [options] <alignments-rspecifier> <posteriors-wspecifier>
 e.g.: ali-to-post ark:ali.ark ark:post.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const int64 count =
        ConvertTable<std::vector<int32>>(from, to, AlignmentToPosterior);
    KALDI_LOG << "Converted " << count << " alignments.";
    return count > 0 ? 0 : 1;
  });
}
