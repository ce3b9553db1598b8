#include "gmmam/model-init.h"
#include "hmm/tree-accumulation.h"
#include "tree/biphone-tree.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes a tree with pdfs for each phone after each other phone, and a model for
it whose Gaussians are all alike. Flat-start chain training begins with these.

Usage: gmm-init-biphone [options] <topology> <dim> <model-out> <tree-out>
 e.g.: gmm-init-biphone --shared-phones=phones/sets.int topo 10 0.mdl tree
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    BiphoneTreeOptions options;
    std::string sets_file;
    bool binary = true;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register(
        "shared-phones", &sets_file,
        "File with a line for each set of phones that share their pdfs");
    const auto [topology_file, dim_text, model_file, tree_file] =
        po.Positional<4>(argc, argv);
    const auto topology = ReadKaldiObject<HmmTopology>(topology_file);
    const ContextDependency tree = BiphoneTree(
        options, sets_file.empty() ? PhoneSets() : ReadIntegerLines(sets_file),
        CountPdfClasses(topology));
    KALDI_LOG << "Num PDFs: " << tree.NumPdfs();
    Rng rng;
    WriteKaldiObject(
        FlatStartModel(tree, topology, GaussianOfOnes(dim_text), 0, &rng),
        model_file, binary);
    WriteKaldiObject(tree, tree_file, binary);
    return 0;
  });
}
