
#include "hmm/training-graphs.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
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
    TrainingGraphOptions options;
    std::string disambig_file;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("read-disambig-syms", &disambig_file,
                "File of the lexicon's disambiguation symbols");
    po.RegisterIgnored("batch-size", 250);
    const auto [tree_file, model_file, lexicon_file, from, to] =
        po.Positional<5>(argc, argv);
    const auto tree = ReadKaldiObject<ContextDependency>(tree_file);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const TrainingGraphCompiler compiler(
        model, tree, ReadFlatFst(lexicon_file),
        IntegerSet(ReadIntegerList(disambig_file)), options);
    TableWriter<FlatFst> writer(to);
    int64 num_failed = 0;
    for (const auto &entry : ReadTable<std::vector<int32>>(from)) {
      const FlatFst graph =
          WithEntryContext("Utterance", entry.first, from,
                           [&] { return compiler.Compile(entry.second); });
      if (graph.start != kNoState) {
        writer.Write(entry.first, graph);
      } else {
        KALDI_WARN << "Empty decoding graph for utterance " << entry.first
                   << ": one of its words is not in " << lexicon_file;
        ++num_failed;
      }
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "compile-train-graphs: succeeded for " << num_done
              << " graphs, failed for " << num_failed;
    return num_done > 0 ? 0 : 1;
  });
}
