
#include "gmmam/model-init.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes a model for a new tree, with one Gaussian for each leaf or, given the old
tree and model, with the GMM that modelled most of its frames.

Usage: gmm-init-model [options] <tree> <tree-stats> <topology> <model-out> \
         [<old-tree> <old-model>]
 e.g.: gmm-init-model --write-occs=1.occs tree treeacc topo 1.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    double floor = 0.01;
    std::string occupancies_file;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("var-floor", &floor, "The floor of the variances");
    po.Register("write-occs", &occupancies_file,
                "File to write each pdf's frames to");
    const auto [tree_file, stats_file, topology_file, to, old_tree, old_model] =
        po.Positional<4, 2>(argc, argv);
    if (old_tree.empty() != old_model.empty())
      KALDI_ERR << "Give the old model too, after " << old_tree << '.';
    const auto tree = ReadKaldiObject<ContextDependency>(tree_file);
    const auto stats = ReadKaldiObject<TreeStats>(stats_file);
    const std::vector<GaussStats> leaves = StatsOfLeaves(tree, stats);
    GmmModel model = ModelFromLeaves(
        tree, ReadKaldiObject<HmmTopology>(topology_file), leaves, floor);
    if (!old_tree.empty())
      InheritPdfs(ReadKaldiObject<ContextDependency>(old_tree),
                  ReadKaldiObject<GmmModel>(old_model), tree, stats, &model);
    if (!occupancies_file.empty())
      WriteKaldiObject(OccupanciesOf(leaves), occupancies_file, binary);
    WriteKaldiObject(model, to, binary);
    return 0;
  });
}
