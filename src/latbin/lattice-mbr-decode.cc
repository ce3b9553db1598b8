#include <iostream>

#include "fstext/symbol-map.h"
#include "lat/lattice-tables.h"
#include "lat/sausages.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the words with the fewest expected errors in each lattice, and that
expected number. For times and confidences, use lattice-to-ctm-conf.

Usage: lattice-mbr-decode [options] <lattice-rspecifier> <words-wspecifier> \
         [<risks-wspecifier>]
 e.g.: lattice-mbr-decode --acoustic-scale=0.1 ark:lat.ark ark,t:words.int
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions scales;
    std::string symbol_table;
    ParseOptions po(kUsage);
    scales.RegisterAcoustic(&po);
    scales.RegisterLm(&po);
    po.Register("word-symbol-table", &symbol_table,
                "words.txt, to print each transcript to the log");
    po.RegisterUnsupported("one-best-times", false,
                           "lattice-to-ctm-conf gives the times");
    const auto [from, words_table, risks_table, sausages, times] =
        po.Positional<2, 3>(argc, argv);
    if (!sausages.empty() || !times.empty())
      KALDI_ERR << "Writing sausage statistics or times to "
                << (sausages.empty() ? times : sausages)
                << " is not supported; lattice-to-ctm-conf gives times and "
                   "confidences.";
    const SymbolMap symbols(symbol_table);
    TableWriter<std::vector<int32>> words(words_table);
    TableWriter<float> risks(risks_table);
    const LatticeCounts counts =
        ForEachLattice(from, [&](const std::string &key, FlatLattice *lattice) {
          if (!HasPaths(key, *lattice)) return false;
          ScaleLattice(scales.Scales(), lattice);
          const MinimumBayesRisk result(*lattice);
          words.Write(key, result.GetOneBest());
          risks.Write(key, result.GetBayesRisk());
          if (!symbols.Empty())
            std::cerr << key + ' ' + symbols.Join(result.GetOneBest()) + '\n';
          return true;
        });
    words.Close();
    risks.Close();
    return counts.Report();
  });
}
