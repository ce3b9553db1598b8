#include "lat/lattice-tables.h"
#include "lat/lattice-union.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Joins the lattices under KEY-1, KEY-2 and so on, which must follow one another,
into one under KEY.

Usage: nbest-to-lattice [options] <nbest-rspecifier> <lattice-wspecifier>
 e.g.: nbest-to-lattice ark:nbest.ark ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, to] = po.Positional<2>(argc, argv);
    TableWriter<FlatLattice> writer(to);
    std::string utterance;
    std::vector<FlatLattice> paths;
    const auto flush = [&] {
      if (!paths.empty()) writer.Write(utterance, LatticeUnion(paths));
      paths.clear();
    };
    ForEachLattice(from, [&](const std::string &key, FlatLattice *path) {
      const size_t dash = key.rfind('-');
      if (dash == 0 || dash == std::string::npos)
        KALDI_ERR << "The key has no rank after a dash; give the output of "
                     "lattice-to-nbest.";
      if (key.substr(0, dash) != utterance) flush();
      utterance = key.substr(0, dash);
      paths.push_back(std::move(*path));
      return true;
    });
    flush();
    return LatticeCounts{writer.Close()}.Report();
  });
}
