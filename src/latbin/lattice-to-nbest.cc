
#include "lat/lattice-paths.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the best paths of each lattice as lattices of their own, under KEY-1,
KEY-2 and so on. The scales apply only while choosing.

Usage: lattice-to-nbest [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-to-nbest --acoustic-scale=0.1 --n=10 ark:lat.ark \
         ark:nbest.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions options;
    int32 n = 1, seed = 0;
    bool random = false;
    ParseOptions po(kUsage);
    options.RegisterAcoustic(&po);
    options.RegisterLm(&po);
    po.Register("n", &n, "The number of paths");
    po.Register("random", &random, "Draw paths at random, without their costs");
    po.Register("srand", &seed, "The seed for --random");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (n < 1) KALDI_ERR << "--n must be positive.";
    const LatticeScales inverse = options.InverseScales();
    Rng rng(seed);
    TableWriter<FlatLattice> writer(to);
    const LatticeCounts counts =
        ForEachLattice(from, [&](const std::string &key, FlatLattice *lattice) {
          ScaleLattice(options.Scales(), lattice);
          TopSortAndTrim(lattice);
          if (!HasPaths(key, *lattice)) return false;
          std::vector<FlatLattice> paths = BestPaths(*lattice, random ? 0 : n);
          for (int32 i = 0; random && i < n; ++i)
            paths.push_back(RandomPath(*lattice, &rng));
          for (size_t i = 0; i < paths.size(); ++i) {
            ScaleLattice(inverse, &paths[i]);
            writer.Write(key + '-' + std::to_string(i + 1), paths[i]);
          }
          return true;
        });
    writer.Close();
    return counts.Report();
  });
}
