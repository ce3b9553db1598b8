
#include "hmm/tree-accumulation.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Builds the tree that gives each HMM state of each phone in each context a pdf.

Usage: build-tree [options] <tree-stats> <roots> <questions> <topology> \
         <tree-out>
 e.g.: build-tree --max-leaves=2000 treeacc phones/roots.int questions.qst \
         topo tree
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    BuildTreeOptions options;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.Register(&po);
    const auto [stats_file, roots_file, questions_file, topology_file, to] =
        po.Positional<5>(argc, argv);
    const auto stats = ReadKaldiObject<TreeStats>(stats_file);
    const PdfClassCounts num_classes =
        CountPdfClasses(ReadKaldiObject<HmmTopology>(topology_file));
    WriteKaldiObject(
        BuildTree(options, ReadTreeRoots(roots_file), num_classes,
                  ReadKaldiObject<Questions>(questions_file), stats),
        to, binary);
    return 0;
  });
}
