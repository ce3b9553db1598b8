#include "lat/lattice-relabeling.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Removes the transition ids of lattices, and leaves their words and costs.

Usage: lattice-rmali [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-rmali ark:lat.ark ark,t:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const auto strip = [](const std::string & /*key*/, FlatLattice *lattice) {
      RemoveAlignments(lattice);
      return true;
    };
    return EditLattices(from, to, strip).Report();
  });
}
