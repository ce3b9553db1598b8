#include <iostream>

#include "tree/context-dep.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints the number of pdfs and the context of a tree.

Usage: tree-info [options] <tree>
 e.g.: tree-info exp/tri1/tree
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto tree =
        ReadKaldiObject<ContextDependency>(po.Positional<1>(argc, argv)[0]);
    std::cout << "num-pdfs " << tree.NumPdfs() << "\ncontext-width "
              << tree.ContextWidth() << "\ncentral-position "
              << tree.CentralPosition() << '\n';
    return 0;
  });
}
