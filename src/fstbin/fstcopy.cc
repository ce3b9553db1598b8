#include "fstext/stored-fst.h"
#include "util/convert-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies a table of FSTs.

Usage: fstcopy [options] <fsts-rspecifier> <fsts-wspecifier>
 e.g.: fstcopy scp:graphs.scp ark,t:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const int64 count =
        ConvertTable<StoredFst>(from, to, [](StoredFst fst) { return fst; });
    KALDI_LOG << "Copied " << count << " FSTs.";
    return count > 0 ? 0 : 1;
  });
}
