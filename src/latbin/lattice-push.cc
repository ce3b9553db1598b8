#include "lat/lattice-tables.h"
#include "lat/minimize-lattice.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Moves the costs and the transition ids of lattices towards the start. No path
changes as a whole.

Usage: lattice-push [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-push --push-strings=false ark:lat.ark ark:pushed.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    PushOptions options;
    ParseOptions po(kUsage);
    po.Register("push-strings", &options.transition_ids,
                "Move the transition ids");
    po.Register("push-weights", &options.costs, "Move the costs");
    const auto [from, to] = po.Positional<2>(argc, argv);
    const auto push = [&](const std::string &key, FlatLattice *lattice) {
      TopSortAndTrim(lattice);
      PushLattice(options, lattice);
      return HasPaths(key, *lattice);
    };
    return EditLattices(from, to, push).Report();
  });
}
