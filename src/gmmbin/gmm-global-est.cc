
#include "gmm/gaussians.h"
#include "gmm/gmm-stats.h"
#include "util/kaldi-io.h"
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
    std::string flags = "mvw";
    int32 mix_up = 0;
    float perturbation = 0.01f;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.Register(&po);
    po.Register("update-flags", &flags,
                "What to update: means, variances, weights");
    po.Register("mix-up", &mix_up, "Split Gaussians up to this number");
    po.Register("perturb-factor", &perturbation,
                "Standard deviations by which split means move");
    const auto [from, stats_file, to] = po.Positional<3>(argc, argv);
    auto gmm = ReadKaldiObject<DiagGmm>(from);
    const auto stats = ReadKaldiObject<GmmStats>(stats_file);
    const double gain = stats.Update(options, ParseGmmFlags(flags), &gmm);
    KALDI_LOG << "Overall objective function improvement is "
              << gain / stats.Count() << " per frame over " << stats.Count()
              << " frames.";
    Rng rng(gmm.NumGauss());
    SplitGaussians(mix_up, perturbation, &rng, &gmm);
    WriteKaldiObject(gmm, to, binary);
    return 0;
  });
}
