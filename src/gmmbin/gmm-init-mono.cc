
#include "feat/paired-tables.h"
#include "gmmam/model-init.h"
#include "hmm/tree-accumulation.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes a monophone tree, and a model whose pdfs are all one Gaussian.

Usage: gmm-init-mono [options] <topology> <dim> <model-out> <tree-out>
 e.g.: gmm-init-mono --train-feats=ark:feats.ark \
         --shared-phones=phones/sets.int topo 39 0.mdl tree
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    std::string feats_table, sets_file;
    float perturbation = 0;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("train-feats", &feats_table,
                "Table of features to take the mean and the variance from");
    po.Register(
        "shared-phones", &sets_file,
        "File with a line for each set of phones that share their pdfs");
    po.Register("perturb-factor", &perturbation,
                "Standard deviations by which the means move at random");
    const auto [topology_file, dim_text, model_file, tree_file] =
        po.Positional<4>(argc, argv);
    const auto topology = ReadKaldiObject<HmmTopology>(topology_file);
    Gaussian gaussian = GaussianOfOnes(dim_text);
    const int32 dim = gaussian.mean.Dim();
    if (!feats_table.empty()) {
      GaussStats stats(dim, 0);
      ForEachUtterance(feats_table, [&](const std::string & /*key*/,
                                        const Matrix<float> &feats) {
        if (feats.NumRows() > 0 && feats.NumCols() != dim)
          KALDI_ERR << "The features have dimension " << feats.NumCols()
                    << ", not " << dim << '.';
        for (int32 t = 0; t < feats.NumRows(); ++t)
          stats.Accumulate(feats.Row(t));
        return true;
      });
      if (stats.Count() == 0)
        KALDI_ERR << "There are no frames in " << feats_table << '.';
      gaussian = GaussianOf(stats, GmmUpdateOptions().min_variance);
    }
    const ContextDependency tree = MonophoneTree(
        sets_file.empty() ? PhoneSets() : ReadIntegerLines(sets_file),
        CountPdfClasses(topology));
    Rng rng;
    WriteKaldiObject(
        FlatStartModel(tree, topology, gaussian, perturbation, &rng),
        model_file, binary);
    WriteKaldiObject(tree, tree_file, binary);
    return 0;
  });
}
