
#include "ivector/extractor-training.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/stats-files.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds the statistics for ivector-extractor-est.

Usage: ivector-extractor-sum-accs [options] <stats-in> [<stats-in>...] \
         <stats-out>
 e.g.: ivector-extractor-sum-accs 1.acc 2.acc total.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool parallel = false;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("parallel", &parallel,
                "Start all the inputs' commands at once");
    std::vector<std::string> inputs = po.Arguments(argc, argv, 2, argc + 2);
    const std::string to = inputs.back();
    inputs.pop_back();
    WriteKaldiObject(SumStatsFiles<ExtractorStats>(inputs, parallel), to,
                     binary);
    return 0;
  });
}
