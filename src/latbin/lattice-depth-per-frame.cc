
#include "lat/lattice-depth.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the number of arcs that cross each frame, and optionally passes the
lattices on.

Usage: lattice-depth-per-frame [options] <lattice-rspecifier> \
         <depths-wspecifier> [<lattice-wspecifier>]
 e.g.: lattice-depth-per-frame ark:lat.ark ark,t:depths.txt
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, depths_table, to] = po.Positional<2, 1>(argc, argv);
    TableWriter<std::vector<int32>> writer(depths_table);
    const LatticeCounts counts = EditLattices(
        from, to, [&](const std::string &key, FlatLattice *lattice) {
          TopSortAndTrim(lattice);
          writer.Write(key, FrameDepths(*lattice));
          return true;
        });
    writer.Close();
    return counts.Report();
  });
}
