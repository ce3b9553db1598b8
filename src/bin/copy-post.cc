
#include "hmm/posterior.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies posteriors, and optionally scales them.

Usage: copy-post [options] <posteriors-rspecifier> <posteriors-wspecifier>
 e.g.: copy-post ark:post.ark ark,t:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float scale = 1.0f;
    ParseOptions po(kUsage);
    po.Register("scale", &scale, "Multiplies the weights");
    const auto [from, to] = po.Positional<2>(argc, argv);
    const int64 count =
        CopyObjects<Posterior>(from, to, true, [&](Posterior *post) {
          for (auto &frame : *post) {
            if (scale == 0.0f) frame.clear();
            for (auto &entry : frame) entry.second *= scale;
          }
        });
    KALDI_LOG << "Done copying " << count << " posteriors.";
    return count > 0 ? 0 : 1;
  });
}
