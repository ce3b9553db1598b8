#include <iostream>

#include "fstext/symbol-map.h"
#include "lat/lattice-paths.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the words and the alignment of each lattice's best path.

Usage: lattice-best-path [options] <lattice-rspecifier> [<words-wspecifier> \
         [<alignments-wspecifier>]]
 e.g.: lattice-best-path --acoustic-scale=0.1 ark:lat.ark ark,t:words.int
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions options;
    std::string symbol_table;
    ParseOptions po(kUsage);
    options.RegisterAcoustic(&po);
    options.RegisterLm(&po);
    po.Register("word-symbol-table", &symbol_table,
                "words.txt, to print each transcript to the log");
    const auto [from, words_table, alignment_table] =
        po.Positional<1, 2>(argc, argv);
    const SymbolMap symbols(symbol_table);
    TableWriter<std::vector<int32>> words(words_table),
        alignments(alignment_table);
    double graph_cost = 0.0, acoustic_cost = 0.0;
    int64 num_frames = 0;
    const LatticeCounts counts =
        ForEachLattice(from, [&](const std::string &key, FlatLattice *lattice) {
          ScaleLattice(options.Scales(), lattice);
          TopSortAndTrim(lattice);
          if (!HasPaths(key, *lattice)) return false;
          const PathSummary best = SummarizePath(BestPath(*lattice));
          KALDI_LOG << "For utterance " << key << ", best cost "
                    << best.graph_cost << " + " << best.acoustic_cost << " = "
                    << best.graph_cost + best.acoustic_cost << " over "
                    << best.alignment.size() << " frames.";
          words.Write(key, best.words);
          alignments.Write(key, best.alignment);
          if (!symbols.Empty())
            std::cerr << key + ' ' + symbols.Join(best.words) + '\n';
          graph_cost += best.graph_cost;
          acoustic_cost += best.acoustic_cost;
          num_frames += static_cast<int64>(best.alignment.size());
          return true;
        });
    words.Close();
    alignments.Close();
    const auto frames = static_cast<double>(std::max<int64>(num_frames, 1));
    KALDI_LOG << "Overall cost per frame is "
              << (graph_cost + acoustic_cost) / frames << " = "
              << graph_cost / frames << " [graph] + " << acoustic_cost / frames
              << " [acoustic] over " << num_frames << " frames.";
    return counts.Report();
  });
}
