
#include "lat/determinize-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
The same program as lattice-determinize-pruned, under the name that scripts use
with --num-threads.

Usage: lattice-determinize-pruned-parallel [options] <lattice-rspecifier> \
         <lattice-wspecifier>
 e.g.: lattice-determinize-pruned-parallel --num-threads=8 \
         --acoustic-scale=0.1 --beam=6 ark:raw.ark ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunPrunedDeterminization(&po, argc, argv);
  });
}
