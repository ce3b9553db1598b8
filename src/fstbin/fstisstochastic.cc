#include <cmath>
#include <iostream>

#include "fstext/fst-edits.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints the greatest and the least total cost of the ways on from a state. Exits
with 0 if both are near zero, and with 1 if not.

Usage: fstisstochastic [options] [<fst-in>]
 e.g.: fstisstochastic G.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float delta = 0.01f;
    bool in_log = true;
    ParseOptions po(kUsage);
    po.Register("delta", &delta, "How far from zero the totals may be");
    po.Register("test-in-log", &in_log,
                "Sum the probabilities instead of taking the best");
    const auto [from] = po.Positional<0, 1>(argc, argv);
    const auto [least, most] = RangeOfStateTotals(
        ReadFlatFst(from), in_log ? Semiring::kLog : Semiring::kTropical);
    std::cout << most << ' ' << least << '\n';
    return std::abs(least) <= delta && std::abs(most) <= delta ? 0 : 1;
  });
}
