#include "lat/lattice-relabeling.h"
#include "lat/lattice-tables.h"
#include "util/convert-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes lattices in the state-level form with their words on both sides, or
their transition ids.

Usage: lattice-project [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-project ark:lat.ark ark:words.ark
)";

RawLattice ProjectOnFrames(RawLattice lattice) {
  for (RawLattice::Arc &arc : lattice.arcs) arc.word = arc.transition_id;
  return lattice;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool on_words = true;
    ParseOptions po(kUsage);
    po.Register("project-output", &on_words,
                "Keep the words instead of the transition ids");
    const auto [from, to] = po.Positional<2>(argc, argv);
    return LatticeCounts{
        on_words ? ConvertTable<FlatLattice>(from, to, ProjectOnWords)
                 : ConvertTable<RawLattice>(from, to, ProjectOnFrames)}
        .Report();
  });
}
