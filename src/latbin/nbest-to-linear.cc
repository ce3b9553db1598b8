
#include "lat/lattice-paths.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Splits lattices of one path into alignments, words and costs.

Usage: nbest-to-linear [options] <nbest-rspecifier> <alignments-wspecifier> \
         [<words-wspecifier> [<graph-cost-wspecifier> \
         [<acoustic-cost-wspecifier>]]]
 e.g.: nbest-to-linear ark:nbest.ark ark:/dev/null ark,t:words.int
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto tables = po.Positional<2, 3>(argc, argv);
    TableWriter<std::vector<int32>> alignments(tables[1]), words(tables[2]);
    TableWriter<float> graph_costs(tables[3]), acoustic_costs(tables[4]);
    const LatticeCounts counts = ForEachLattice(
        tables[0], [&](const std::string &key, FlatLattice *lattice) {
          if (!HasPaths(key, *lattice)) return false;
          const PathSummary path = SummarizePath(*lattice);
          alignments.Write(key, path.alignment);
          words.Write(key, path.words);
          graph_costs.Write(key, static_cast<float>(path.graph_cost));
          acoustic_costs.Write(key, static_cast<float>(path.acoustic_cost));
          return true;
        });
    alignments.Close();
    words.Close();
    graph_costs.Close();
    acoustic_costs.Close();
    return counts.Report();
  });
}
