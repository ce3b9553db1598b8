
#include "gmmam/model-stats.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Updates a GMM acoustic model by maximum likelihood, and splits its Gaussians.

Usage: gmm-est [options] <model-in> <stats> <model-out>
 e.g.: gmm-est --mix-up=4000 1.mdl 1.acc 2.mdl
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ModelUpdateOptions options;
    MixUpOptions mix_options;
    std::string flags = "mvwt", occupancies_file;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.gaussians.Register(&po);
    mix_options.Register(&po);
    po.Register("update-flags", &flags,
                "What to update: means, variances, weights, transitions");
    options.transitions.Register(&po);
    po.Register("write-occs", &occupancies_file,
                "File to write each pdf's frames to");
    const auto [from, stats_file, to] = po.Positional<3>(argc, argv);
    options.flags = ParseGmmFlags(flags);
    auto model = ReadKaldiObject<GmmModel>(from);
    const auto stats = ReadKaldiObject<ModelStats>(stats_file);
    stats.Update(options, &model);
    Rng rng(model.NumGauss());
    MixUp(mix_options, stats.Occupancies(), &rng, &model);
    if (!occupancies_file.empty())
      WriteKaldiObject(stats.Occupancies(), occupancies_file, binary);
    WriteKaldiObject(model, to, binary);
    return 0;
  });
}
