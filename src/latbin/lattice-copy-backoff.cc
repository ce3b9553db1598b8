#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies a table of lattices, but takes each from a second table if that has it.

Usage: lattice-copy-backoff [options] <complete-rspecifier> \
         <preferred-rspecifier> <lattice-wspecifier>
 e.g.: lattice-copy-backoff ark:all.ark ark:rescored.ark ark:out.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, preferred_table, to] = po.Positional<3>(argc, argv);
    RandomAccessTableReader<FlatLattice> preferred(preferred_table);
    const auto choose = [&](const std::string &key, FlatLattice *lattice) {
      if (preferred.HasKey(key)) *lattice = preferred.Value(key);
      return true;
    };
    return EditLattices(from, to, choose).Report();
  });
}
