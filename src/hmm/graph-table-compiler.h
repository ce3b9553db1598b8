// What the compile-train-graphs programs share.

#pragma once

#include <string>

#include "hmm/training-graphs.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

struct GraphTableCompiler {
  TrainingGraphOptions options;
  std::string disambig_file;

  void Register(OptionsItf *opts) {
    options.Register(opts);
    opts->Register("read-disambig-syms", &disambig_file,
                   "File of the lexicon's disambiguation symbols");
    opts->RegisterIgnored("batch-size", 250);
  }

  // Writes compile(compiler, key, source) for each Source of a table, unless it
  // is empty. Returns how many it wrote. `lexicon_file` may be empty.
  template <typename Source, typename Compile>
  int64 Run(const std::string &tree_file, const std::string &model_file,
            const std::string &lexicon_file, const std::string &from,
            const std::string &to, Compile compile) const {
    const auto tree = ReadKaldiObject<ContextDependency>(tree_file);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const TrainingGraphCompiler compiler(
        model, tree,
        lexicon_file.empty() ? FlatFst() : ReadFlatFst(lexicon_file),
        IntegerSet(ReadIntegerList(disambig_file)), options);
    TableWriter<FlatFst> writer(to);
    int64 num_failed = 0;
    for (const auto &entry : ReadTable<Source>(from)) {
      const FlatFst graph = WithEntryContext(
          "Utterance", entry.first, from,
          [&] { return compile(compiler, entry.first, entry.second); });
      if (graph.start != kNoState) {
        writer.Write(entry.first, graph);
      } else {
        KALDI_WARN << "Empty decoding graph for utterance " << entry.first
                   << ": its words are not all in " << lexicon_file;
        ++num_failed;
      }
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "compile-train-graphs: succeeded for " << num_done
              << " graphs, failed for " << num_failed;
    return num_done;
  }
};

}  // namespace cortado
}  // namespace kaldi
