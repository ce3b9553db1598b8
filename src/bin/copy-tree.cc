
#include "tree/context-dep.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies a decision tree, between binary and text.

Usage: copy-tree [options] <tree-in> <tree-out>
 e.g.: copy-tree --binary=false tree -
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write in binary");
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(ReadKaldiObject<ContextDependency>(from), to, binary);
    return 0;
  });
}
