#include "recipe/corpus-examples.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Makes all the examples of chain training from the lattices of forced alignment,
on many threads. It deals the chunks at random to cegs.N.ark, and samples
train_diagnostic.cegs and combine.cegs from them. Those of the held-out
utterances go to valid_diagnostic.cegs.

Usage: nnet3-chain-make-egs [options] <lattice-model> <lattice-rspecifier> \
         <tree> <model> <normalization-fst> <feats-rspecifier> <egs-dir>
 e.g.: nnet3-chain-make-egs --num-threads=8 --held-out=valid_uttlist \
         --left-context=13 --right-context=13 --num-frames=140,100,160 \
         --frame-subsampling-factor=3 lats/final.mdl ark:lat.ark tree \
         0.trans_mdl normalization.fst scp:feats.scp egs
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    CorpusExampleOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [lattice_model, lattices, tree, model, normalization, feats,
                dir] = po.Positional<7>(argc, argv);
    options.dealing.Check();
    const ChainExampleModels models{
        ReadKaldiObject<TransitionModel>(lattice_model),
        ReadKaldiObject<ContextDependency>(tree),
        ReadKaldiObject<TransitionModel>(model),
        chain::ReadNormalizationFst(normalization, 1)};
    MakeCorpusExamples(options, models, lattices, feats, dir);
    return 0;
  });
}
