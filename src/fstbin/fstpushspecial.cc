
#include "fstext/push-special.h"
#include "fstext/stored-fst.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Moves costs along paths so that the probabilities that leave each state have
the same sum.

Usage: fstpushspecial [options] [<fst-in> [<fst-out>]]
 e.g.: fstpushspecial min.fst LG.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float delta = kCostDelta;
    ParseOptions po(kUsage);
    po.Register("delta", &delta,
                "How far the logarithms of the sums may differ");
    const auto [from, to] = po.Positional<0, 2>(argc, argv);
    EditFsts(from, to, [&](FlatFst *fst) { PushSpecial(fst, delta); });
    return 0;
  });
}
