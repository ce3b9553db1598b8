#include "lat/lattice-relabeling.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Keeps the word sequences that two systems' lattices share, with a weighted mean
of their costs and the alignments of the first.

Usage: lattice-interp [options] <first-rspecifier> <second-rspecifier> \
         <lattice-wspecifier>
 e.g.: lattice-interp --alpha=0.7 ark:a.ark ark:b.ark ark:both.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    double share = 0.5;
    ParseOptions po(kUsage);
    po.Register("alpha", &share, "The weight of the first system's costs");
    const auto args = po.Positional<3>(argc, argv);
    RandomAccessTableReader<FlatLattice> seconds(args[1]);
    const auto mix = [&](const std::string &key, FlatLattice *lattice) {
      if (!seconds.HasKey(key)) {
        KALDI_WARN << "Skipping " << key << ", which is not in " << args[1];
        return false;
      }
      FlatLattice second = seconds.Value(key);
      ScaleLattice({share, share}, lattice);
      ScaleLattice({1 - share, 1 - share}, &second);
      *lattice = ComposeLattices(*lattice, ProjectOnWords(std::move(second)));
      return HasPaths(key, *lattice);
    };
    return EditLattices(args[0], args[2], mix).Report();
  });
}
