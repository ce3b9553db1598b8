
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes a lattice of one path from each alignment and its words. The tables of
costs may be empty strings.

Usage: linear-to-nbest [options] <alignments-rspecifier> <words-rspecifier> \
         <graph-costs-rspecifier> <acoustic-costs-rspecifier> \
         <lattice-wspecifier>
 e.g.: linear-to-nbest ark:ali.ark ark:text.int '' '' ark:paths.lats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [alignments, words_table, graph_table, acoustic_table, to] =
        po.Positional<5>(argc, argv);
    RandomAccessTableReader<std::vector<int32>> transcripts(words_table);
    RandomAccessTableReader<float> graph_costs(graph_table),
        acoustic_costs(acoustic_table);
    TableWriter<FlatLattice> writer(to);
    LatticeCounts counts;
    for (const auto &[key, alignment] :
         ReadTable<std::vector<int32>>(alignments)) {
      if (!transcripts.HasKey(key) ||
          graph_costs.IsOpen() != graph_costs.HasKey(key) ||
          acoustic_costs.IsOpen() != acoustic_costs.HasKey(key)) {
        KALDI_WARN << "Skipping " << key
                   << ", which lacks its words or its costs.";
        ++counts.failed;
        continue;
      }
      const std::vector<int32> &words = transcripts.Value(key);
      RawLattice path;
      for (size_t i = 0; i < std::max(words.size(), alignment.size());
           ++i, ++path.num_states)
        path.arcs.push_back({path.num_states, path.num_states + 1,
                             i < alignment.size() ? alignment[i] : 0,
                             i < words.size() ? words[i] : 0, 0.0f, 0.0f});
      path.finals.push_back(
          {path.num_states++, graph_costs.IsOpen() ? graph_costs.Value(key) : 0,
           acoustic_costs.IsOpen() ? acoustic_costs.Value(key) : 0});
      writer.Write(key, ToFlatLattice(path));
      ++counts.done;
    }
    writer.Close();
    return counts.Report();
  });
}
