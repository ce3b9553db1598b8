
#include "fstext/fst-edits.h"
#include "lat/lattice-relabeling.h"
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Passes the words of lattices through an FST, or each through its own FST or
lattice from a table, and adds the costs. Such a lattice comes from
lattice-project.

Usage: lattice-compose [options] <lattice-rspecifier> \
         <fst-in|fsts-rspecifier|lattice-rspecifier> <lattice-wspecifier>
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
        "Whether a table holds FSTs instead of lattices: true, false or auto");
    po.RegisterIgnored("num-states-cache", 50000);
    const auto args = po.Positional<3>(argc, argv);
    const std::string &fst_name = args[1];
    const bool is_table = ParseRspecifier(fst_name).has_value();
    if (with_fst != "true" && with_fst != "auto" &&
        (with_fst != "false" || !is_table))
      KALDI_ERR
          << "--compose-with-fst must be true, auto or, for a table, false.";
    const bool with_lattices = is_table && with_fst != "true";
    if (with_lattices && (fallbacks.phi > 0 || fallbacks.rho > 0))
      KALDI_ERR << "--phi-label and --rho-label need FSTs; if " << fst_name
                << " holds those, give --compose-with-fst=true.";
    RandomAccessTableReader<RawLattice> lattices(with_lattices ? fst_name : "");
    RandomAccessTableReader<FlatFst> fsts(is_table && !with_lattices ? fst_name
                                                                     : "");
    FlatFst fst = is_table ? FlatFst() : ReadFlatFst(fst_name);
    SortArcs(Side::kInput, &fst);
    const auto compose = [&](const std::string &key, FlatLattice *lattice) {
      if (is_table && !lattices.HasKey(key) && !fsts.HasKey(key)) {
        KALDI_WARN << "Skipping " << key << ", which is not in " << fst_name;
        return false;
      }
      if (fsts.IsOpen()) {
        fst = fsts.Value(key);
        SortArcs(Side::kInput, &fst);
      }
      *lattice = with_lattices ? ComposeLattices(*lattice, lattices.Value(key))
                               : ComposeLattice(*lattice, fst, fallbacks);
      return HasPaths(key, *lattice);
    };
    return EditLattices(args[0], args[2], compose, write_compact).Report();
  });
}
