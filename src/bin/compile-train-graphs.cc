
#include "hmm/graph-table-compiler.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes the graph of each transcript, for alignment. By default it has no
transition costs, which the aligner adds.

Usage: compile-train-graphs [options] <tree> <model> <lexicon-fst> \
         <transcripts-rspecifier> <graphs-wspecifier>
 e.g.: compile-train-graphs tree 1.mdl L.fst ark:text.int ark:graphs.fsts
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    GraphTableCompiler program;
    ParseOptions po(kUsage);
    program.Register(&po);
    const auto [tree, model, lexicon, from, to] = po.Positional<5>(argc, argv);
    const int64 num_done = program.Run<std::vector<int32>>(
        tree, model, lexicon, from, to,
        [](const TrainingGraphCompiler &compiler, const std::string & /*key*/,
           const std::vector<int32> &words) {
          return compiler.Compile(words);
        });
    return num_done > 0 ? 0 : 1;
  });
}
