#include "gmm/full-gmm-training.h"
#include "gmm/global-update.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Updates a GMM with full covariances by maximum likelihood.

Usage: fgmm-global-est [options] <full-gmm-in> <stats> <full-gmm-out>
 e.g.: fgmm-global-est 0.ubm 0.acc 1.ubm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    FullGmmUpdateOptions options;
    GlobalUpdateOptions global;
    ParseOptions po(kUsage);
    options.Register(&po);
    global.Register(&po);
    const auto [from, stats_file, to] = po.Positional<3>(argc, argv);
    UpdateGlobalGmm<FullGmm, FullGmmStats>(global, options, from, stats_file,
                                           to);
    return 0;
  });
}
