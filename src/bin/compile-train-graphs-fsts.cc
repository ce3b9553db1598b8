#include "hmm/graph-table-compiler.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes a graph from each utterance's own grammar. It needs L_disambig.fst and
the disambiguation symbols. For decoding, also give the two scales.

Usage: compile-train-graphs-fsts [options] <tree> <model> <lexicon-fst> \
         <grammars-rspecifier> <graphs-wspecifier>
 e.g.: compile-train-graphs-fsts --read-disambig-syms=disambig.int \
         --transition-scale=1 --self-loop-scale=0.1 tree final.mdl \
         L_disambig.fst ark:grammars.fsts ark:graphs.fsts
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    GraphTableCompiler program;
    ParseOptions po(kUsage);
    program.Register(&po);
    const auto [tree, model, lexicon, from, to] = po.Positional<5>(argc, argv);
    program.Run<FlatFst>(
        tree, model, lexicon, from, to,
        [](const TrainingGraphCompiler &compiler, const std::string & /*key*/,
           const FlatFst &grammar) {
          return compiler.CompileGrammar(grammar);
        });
    return 0;
  });
}
