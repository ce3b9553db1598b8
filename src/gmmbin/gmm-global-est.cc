#include "gmm/gaussians.h"
#include "gmm/global-update.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Updates a diagonal GMM by maximum likelihood.

Usage: gmm-global-est [options] <gmm-in> <stats> <gmm-out>
 e.g.: gmm-global-est 0.dubm 0.acc 1.dubm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    GmmUpdateOptions options;
    GlobalUpdateOptions global;
    ParseOptions po(kUsage);
    options.Register(&po);
    global.Register(&po);
    const auto [from, stats_file, to] = po.Positional<3>(argc, argv);
    UpdateGlobalGmm<DiagGmm, GmmStats>(global, options, from, stats_file, to);
    return 0;
  });
}
