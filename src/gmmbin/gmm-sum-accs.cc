
#include "gmmam/model-stats.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/stats-files.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds the statistics for gmm-est.

Usage: gmm-sum-accs [options] <stats-out> <stats-in> [<stats-in>...]
 e.g.: gmm-sum-accs total.acc 1.acc 2.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const std::vector<std::string> arguments =
        po.Arguments(argc, argv, 2, argc + 2);
    WriteKaldiObject(SumStatsFiles<ModelStats>(AfterFirst(arguments)),
                     arguments[0], binary);
    return 0;
  });
}
