
#include "lat/determinize-table.h"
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
    ParseOptions po(kUsage);
    return RunPrunedDeterminization(&po, argc, argv);
  });
}
