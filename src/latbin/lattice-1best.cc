
#include "lat/lattice-paths.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Reduces each lattice to its best path. The scales and the penalty apply only
while choosing.

Usage: lattice-1best [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-1best --acoustic-scale=0.1 ark:lat.ark ark:best.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions options;
    float penalty = 0.0f;
    ParseOptions po(kUsage);
    options.RegisterAcoustic(&po);
    options.RegisterLm(&po);
    po.Register("word-ins-penalty", &penalty, "Added to the cost of each word");
    const auto [from, to] = po.Positional<2>(argc, argv);
    const LatticeScales inverse = options.InverseScales();
    const auto reduce = [&](const std::string &key, FlatLattice *lattice) {
      ScaleLattice(options.Scales(), lattice);
      AddWordInsertionPenalty(penalty, lattice);
      TopSortAndTrim(lattice);
      *lattice = BestPath(*lattice);
      AddWordInsertionPenalty(-penalty, lattice);
      ScaleLattice(inverse, lattice);
      return HasPaths(key, *lattice);
    };
    return EditLattices(from, to, reduce).Report();
  });
}
