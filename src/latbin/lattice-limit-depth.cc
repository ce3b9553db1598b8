#include "lat/lattice-depth.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Removes the worst arcs of lattices wherever too many cross a frame. The
acoustic scale applies only while choosing.

Usage: lattice-limit-depth [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-limit-depth --acoustic-scale=0.1 --max-arcs-per-frame=50 \
         ark:lat.ark ark:thin.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions scales;
    int32 max_depth = 1000;
    ParseOptions po(kUsage);
    scales.RegisterAcoustic(&po);
    po.Register("max-arcs-per-frame", &max_depth,
                "How many arcs may cross one frame");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (max_depth < 1) KALDI_ERR << "--max-arcs-per-frame must be positive.";
    const LatticeScales inverse = scales.InverseScales();
    DepthTotals before, after;
    const LatticeCounts counts = EditLattices(
        from, to, [&](const std::string &key, FlatLattice *lattice) {
          ScaleLattice(scales.Scales(), lattice);
          TopSortAndTrim(lattice);
          before.Add(*lattice);
          LimitDepth(max_depth, lattice);
          after.Add(*lattice);
          ScaleLattice(inverse, lattice);
          HasPaths(key, *lattice);
          return true;
        });
    KALDI_LOG << "Overall density changed from " << before.Mean() << " to "
              << after.Mean();
    return counts.Report();
  });
}
