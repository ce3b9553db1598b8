
#include "fstext/fst-edits.h"
#include "lat/lattice-relabeling.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Passes the words of lattices through an FST, or each through its own from a
table, and adds the costs to the graph costs.

Usage: lattice-compose [options] <lattice-rspecifier> \
         <fst-in|fsts-rspecifier> <lattice-wspecifier>
 e.g.: lattice-compose --phi-label=583 ark:in.lats G.fst ark:out.lats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Fallbacks fallbacks;
    bool write_compact = true;
    std::string with_fst = "auto";
    ParseOptions po(kUsage);
    po.Register("phi-label", &fallbacks.phi,
                "The input of back-off arcs, which are taken only where a word "
                "has no arc");
    po.Register(
        "rho-label", &fallbacks.rho,
        "The input of arcs that take any word without an arc of its own");
    po.Register("write-compact", &write_compact,
                "Write the compact form, with a word on each arc");
    po.Register(
        "compose-with-fst", &with_fst,
        "Must be true for a table: composing with lattices is not supported");
    po.RegisterIgnored("num-states-cache", 50000);
    const auto [from, fst_name, to] = po.Positional<3>(argc, argv);
    const bool is_table = ParseRspecifier(fst_name).has_value();
    if (with_fst != "true" && (is_table || with_fst != "auto"))
      KALDI_ERR << "Composing with lattices is not supported; turn " << fst_name
                << " into FSTs with lattice-to-fst, and give "
                   "--compose-with-fst=true.";
    RandomAccessTableReader<FlatFst> table(is_table ? fst_name : "");
    FlatFst fst = is_table ? FlatFst() : ReadFlatFst(fst_name);
    SortArcs(Side::kInput, &fst);
    const auto compose = [&](const std::string &key, FlatLattice *lattice) {
      if (is_table) {
        fst = table.HasKey(key) ? table.Value(key) : FlatFst();
        SortArcs(Side::kInput, &fst);
      }
      *lattice = ComposeLattice(*lattice, fst, fallbacks);
      return HasPaths(key, *lattice);
    };
    return EditLattices(from, to, compose, write_compact).Report();
  });
}
