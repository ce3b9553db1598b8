
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Removes the arcs of lattices that are on no path close to the best. The
acoustic scale applies only while pruning.

Usage: lattice-prune [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-prune --acoustic-scale=0.1 --beam=4 ark:lat.ark \
         ark:pruned.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions options;
    float beam = 10.0f;
    ParseOptions po(kUsage);
    options.RegisterAcoustic(&po);
    options.RegisterInverseAcoustic(&po);
    po.Register("beam", &beam, "Keep paths this far behind the best");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (!(beam > 0.0f)) KALDI_ERR << "--beam must be positive.";
    const LatticeScales inverse = options.InverseScales();
    const auto prune = [&](const std::string &key, FlatLattice *lattice) {
      ScaleLattice(options.Scales(), lattice);
      PruneLattice(beam, lattice);
      ScaleLattice(inverse, lattice);
      HasPaths(key, *lattice);
      return true;
    };
    return EditLattices(from, to, prune).Report();
  });
}
