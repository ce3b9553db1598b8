
#include "tree/tree-stats.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/stats-files.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds the statistics of acc-tree-stats.

Usage: sum-tree-stats [options] <stats-out> <stats-in> [<stats-in>...]
 e.g.: sum-tree-stats treeacc 1.treeacc 2.treeacc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const std::vector<std::string> arguments =
        po.Arguments(argc, argv, 2, argc + 2);
    const auto total = SumStatsFiles<TreeStats>(AfterFirst(arguments));
    WriteKaldiObject(total, arguments[0], binary);
    KALDI_LOG << "Wrote summed accs ( " << total.by_event.size()
              << " individual stats)";
    return total.by_event.empty() ? 1 : 0;
  });
}
