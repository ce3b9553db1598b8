#include "feat/silence-extension.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Lengthens recordings with their own background noise, to try endpoint rules.

Usage: extend-wav-with-silence [options] <wav-rspecifier> <wav-wspecifier>
   or: extend-wav-with-silence [options] <wav-rxfilename> <wav-wxfilename>
 e.g.: extend-wav-with-silence --extra-silence-length=2 scp:wav.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    SilenceExtension extension;
    ParseOptions po(kUsage);
    extension.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const int64 count = CopyObjects<WaveData>(
        from, to, true,
        [&](WaveData *wave) { *wave = extension.Apply(*wave); });
    if (AreBothTables(from, to))
      KALDI_LOG << "Successfully extended " << count << " files.";
    return 0;
  });
}
