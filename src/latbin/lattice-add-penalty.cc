
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds a cost to every word of lattices.

Usage: lattice-add-penalty [options] <lattice-rspecifier> \
         <lattice-wspecifier>
 e.g.: lattice-add-penalty --word-ins-penalty=0.5 ark:lat.ark ark:out.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float penalty = 0.0f;
    ParseOptions po(kUsage);
    po.Register("word-ins-penalty", &penalty,
                "Added to the graph cost of each word");
    const auto [from, to] = po.Positional<2>(argc, argv);
    const auto add = [&](const std::string & /*key*/, FlatLattice *lattice) {
      AddWordInsertionPenalty(penalty, lattice);
      return true;
    };
    return EditLattices(from, to, add).Report();
  });
}
