
#include "fstext/determinize-star.h"
#include "fstext/stored-fst.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Determinizes an FST, or each of a table, and removes its input epsilons.

Usage: fstdeterminizestar [options] [<fst-in> [<fst-out>]]
 e.g.: fstdeterminizestar --use-log=true LG.fst det.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    DeterminizeOptions options;
    bool use_log = false;
    ParseOptions po(kUsage);
    po.Register(
        "use-log", &use_log,
        "Sum the probabilities of merged paths instead of taking the best");
    po.Register("delta", &options.delta, "Costs this close count as equal");
    po.Register("max-states", &options.max_states,
                "Fail beyond this many states; -1 for no limit");
    const auto [from, to] = po.Positional<0, 2>(argc, argv);
    if (use_log) options.semiring = Semiring::kLog;
    EditFsts(from, to,
             [&](FlatFst *fst) { *fst = DeterminizeStar(*fst, options); });
    return 0;
  });
}
