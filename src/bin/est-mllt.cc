
#include "transform/mllt.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/stats-files.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Estimates the transform that makes diagonal covariances fit best, from the
statistics of gmm-acc-mllt.

Usage: est-mllt [options] <matrix-out> <stats-in> [<stats-in>...]
 e.g.: est-mllt mllt.mat 1.macc 2.macc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const std::vector<std::string> arguments =
        po.Arguments(argc, argv, 2, argc + 2);
    WriteKaldiObject(SumStatsFiles<MlltStats>(AfterFirst(arguments)).Estimate(),
                     arguments[0], binary);
    return 0;
  });
}
