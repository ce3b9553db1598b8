
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Scales the graph and acoustic costs of lattices.

Usage: lattice-scale [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-scale --inv-acoustic-scale=10 ark:lat.ark ark:scaled.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions options;
    double acoustic_to_graph = 0.0, graph_to_acoustic = 0.0;
    bool write_compact = true;
    ParseOptions po(kUsage);
    options.RegisterAcoustic(&po);
    options.RegisterInverseAcoustic(&po);
    options.RegisterLm(&po);
    po.Register("acoustic2lm-scale", &acoustic_to_graph,
                "Adds this times the acoustic cost to the graph cost");
    po.Register("lm2acoustic-scale", &graph_to_acoustic,
                "Adds this times the graph cost to the acoustic cost");
    po.Register("write-compact", &write_compact,
                "Write the compact form, with a word on each arc");
    const auto [from, to] = po.Positional<2>(argc, argv);
    LatticeScales scales = options.Scales();
    scales.acoustic_to_graph = acoustic_to_graph;
    scales.graph_to_acoustic = graph_to_acoustic;
    const auto scale = [&](const std::string & /*key*/, FlatLattice *lattice) {
      ScaleLattice(scales, lattice);
      return true;
    };
    return EditLattices(from, to, scale, write_compact).Report();
  });
}
