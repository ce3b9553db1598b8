
#include "hmm/hmm-graphs.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes H, without self-loops: from transition ids to the labels of
fstcomposecontext.

Usage: make-h-transducer [options] <labels> <tree> <model> [<fst-out>]
 e.g.: make-h-transducer --disambig-syms-out=disambig_tid.int ilabels tree \
         final.mdl Ha.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float scale = 1;
    std::string disambig_file;
    ParseOptions po(kUsage);
    po.Register("transition-scale", &scale, "Multiplies the transition costs");
    po.Register("disambig-syms-out", &disambig_file,
                "File to write the input's disambiguation symbols to");
    po.RegisterUnsupported("nonterm-phones-offset", -1,
                           "expand the grammar's nonterminals first");
    const auto [labels_file, tree_file, model_file, to] =
        po.Positional<3, 1>(argc, argv);
    const auto labels = ReadKaldiObject<ContextLabels>(labels_file);
    std::vector<int32> disambiguation_ids;
    const FlatFst h =
        MakeHTransducer(labels, ReadKaldiObject<ContextDependency>(tree_file),
                        ReadKaldiObject<TransitionModel>(model_file), scale,
                        &disambiguation_ids);
    WriteIntegerList(disambiguation_ids, disambig_file);
    WriteFlatFst(h, to);
    return 0;
  });
}
