
#include "fstext/minimize-encoded.h"
#include "fstext/stored-fst.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Merges the states of an FST that have the same future, without moving labels or
costs.

Usage: fstminimizeencoded [options] [<fst-in> [<fst-out>]]
 e.g.: fstminimizeencoded det.fst min.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float delta = kCostDelta;
    ParseOptions po(kUsage);
    po.Register("delta", &delta, "Costs are rounded to multiples of this");
    const auto [from, to] = po.Positional<0, 2>(argc, argv);
    EditFsts(from, to, [&](FlatFst *fst) { MinimizeEncoded(fst, delta); });
    return 0;
  });
}
