
#include "fstext/remove-epsilons.h"
#include "fstext/stored-fst.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Removes those epsilons that can go without making the FST larger.

Usage: fstrmepslocal [options] [<fst-in> [<fst-out>]]
 e.g.: fstrmepslocal in.fst out.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<0, 2>(argc, argv);
    EditFsts(from, to, RemoveEpsilonsLocally);
    return 0;
  });
}
