
#include "transform/lda-estimate.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds up LDA statistics.

Usage: sum-lda-accs [options] <stats-out> <stats-in> [<stats-in> ...]
 e.g.: sum-lda-accs lda_stats 1.lda_stats 2.lda_stats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write in binary");
    const std::vector<std::string> args = po.Arguments(argc, argv, 2, argc);
    WriteKaldiObject(ReadLdaStats({&args[1], args.size() - 1}), args[0],
                     binary);
    return 0;
  });
}
