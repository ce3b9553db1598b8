
#include "lat/determinize-lattice.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Keeps the best path of each word sequence that is close to the best of all. The
acoustic scale applies only while choosing.

Usage: lattice-determinize-pruned [options] <lattice-rspecifier> \
         <lattice-wspecifier>
 e.g.: lattice-determinize-pruned --acoustic-scale=0.1 --beam=6 ark:raw.ark \
         ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions scale_options;
    DeterminizeLatticeOptions options;
    float beam = 10.0f;
    bool write_compact = true;
    ParseOptions po(kUsage);
    scale_options.RegisterAcoustic(&po);
    options.Register(&po);
    po.Register("beam", &beam, "Keep paths this far behind the best");
    po.Register("write-compact", &write_compact,
                "Write the compact form, with a word on each arc");
    po.RegisterUnsupported("max-arcs", -1,
                           "limit the size with --beam or --max-mem");
    po.RegisterUnsupported("max-states", -1,
                           "limit the size with --beam or --max-mem");
    po.RegisterIgnored("max-loop", 0);
    po.RegisterUnsupported(
        "retry-cutoff", 0.5,
        "the beam narrows by itself until --max-mem is enough");
    const auto [from, to] = po.Positional<2>(argc, argv);
    return DeterminizeLattices(from, to, options, scale_options, beam,
                               write_compact);
  });
}
