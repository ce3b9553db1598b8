
#include "chain/make-den-graph.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes the denominator graph of chain training, and the graph that normalises
the examples.

Usage: chain-make-den-fst [options] <tree> <model> <phone-lm-fst> \
         <den-fst-out> <normalization-fst-out>
 e.g.: chain-make-den-fst tree 0.trans_mdl phone_lm.fst den.fst \
         normalization.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [tree_file, model_file, lm_file, den_file, normalization_file] =
        po.Positional<5>(argc, argv);
    const auto tree = ReadKaldiObject<ContextDependency>(tree_file);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const FlatFst denominator =
        chain::MakeDenominatorFst(tree, model, ReadFlatFst(lm_file));
    WriteFlatFst(denominator, den_file);
    WriteFlatFst(chain::MakeNormalizationFst(denominator, model.NumPdfs()),
                 normalization_file);
    return 0;
  });
}
