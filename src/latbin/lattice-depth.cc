#include "lat/lattice-depth.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Finds how many arcs cross a frame of each lattice, on average.

Usage: lattice-depth [options] <lattice-rspecifier> [<depths-wspecifier>]
 e.g.: lattice-depth ark:lat.ark ark,t:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<1, 1>(argc, argv);
    TableWriter<float> writer(to);
    DepthTotals totals;
    const LatticeCounts counts =
        ForEachLattice(from, [&](const std::string &key, FlatLattice *lattice) {
          TopSortAndTrim(lattice);
          writer.Write(key, totals.Add(*lattice));
          return true;
        });
    writer.Close();
    KALDI_LOG << "Overall density is " << totals.Mean() << " over "
              << totals.num_frames << " frames.";
    return counts.Report();
  });
}
