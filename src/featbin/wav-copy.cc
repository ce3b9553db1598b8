#include "feat/wave-reader.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Copies audio of any readable format as 16-bit WAV.

Usage: wav-copy [options] <wav-rspecifier> <wav-wspecifier>
   or: wav-copy [options] <wav-rxfilename> <wav-wxfilename>
 e.g.: wav-copy scp:wav.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const int64 count =
        CopyObjects<WaveData>(from, to, true, [](WaveData * /*unchanged*/) {});
    KALDI_LOG << "Copied " << count << " wave files";
    return count > 0 ? 0 : 1;
  });
}
