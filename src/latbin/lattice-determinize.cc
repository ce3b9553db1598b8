
#include "lat/determinize-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Keeps only the best path of each word sequence. Nothing else is dropped, unless
--prune is given or --max-mem is reached.

Usage: lattice-determinize [options] <lattice-rspecifier> \
         <lattice-wspecifier>
 e.g.: lattice-determinize ark:raw.lats ark:det.lats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TableDeterminizer determinizer;
    bool prune = false;
    ParseOptions po(kUsage);
    determinizer.scales.RegisterAcoustic(&po);
    determinizer.options.Register(&po);
    po.Register("prune", &prune,
                "Keep only the paths within --beam of the best");
    po.Register("beam", &determinizer.beam, "The beam for --prune");
    po.RegisterIgnored("max-loop", 500000);
    for (const auto &[name, value] :
         {std::pair<const char *, OptionsItf::Value>("beam-ratio", 0.9),
          {"num-loops", 20}})
      po.RegisterUnsupported(
          name, value, "the beam narrows by itself until --max-mem is enough");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (!prune) determinizer.beam = kInfiniteCost;
    return determinizer.Run(from, to);
  });
}
