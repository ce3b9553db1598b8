#include "gmm/full-gmm-training.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/stats-files.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds the statistics for fgmm-global-est.

Usage: fgmm-global-sum-accs [options] <stats-out> <stats-in> [<stats-in>...]
 e.g.: fgmm-global-sum-accs total.acc 1.acc 2.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const std::vector<std::string> files =
        po.Arguments(argc, argv, 2, argc + 2);
    WriteKaldiObject(SumStatsFiles<FullGmmStats>(AfterFirst(files)), files[0],
                     binary);
    return 0;
  });
}
