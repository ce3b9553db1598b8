// One update of a single mixture, diagonal or full, from files to a file.

#pragma once

#include "base/random.h"
#include "gmm/gmm-stats.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

struct GlobalUpdateOptions {
  std::string update_flags = "mvw";
  int32 mix_up = 0;
  float perturbation = 0.01f;
  bool binary = true;

  void Register(OptionsItf *options) {
    options->Register("binary", &binary, "Write binary instead of text");
    options->Register("update-flags", &update_flags,
                      "What to update: means, variances, weights");
    options->Register("mix-up", &mix_up, "Split Gaussians up to this number");
    options->Register("perturb-factor", &perturbation,
                      "Standard deviations by which split means move");
  }
};

template <typename Gmm, typename Stats, typename Options>
void UpdateGlobalGmm(const GlobalUpdateOptions &global, const Options &options,
                     const std::string &from, const std::string &stats_file,
                     const std::string &to) {
  auto gmm = ReadKaldiObject<Gmm>(from);
  const auto stats = ReadKaldiObject<Stats>(stats_file);
  const double gain =
      stats.Update(options, ParseGmmFlags(global.update_flags), &gmm);
  KALDI_LOG << "Overall objective function improvement is "
            << gain / stats.Count() << " per frame over " << stats.Count()
            << " frames.";
  Rng rng(global.mix_up);
  SplitGaussians(global.mix_up, global.perturbation, &rng, &gmm);
  WriteKaldiObject(gmm, to, global.binary);
}

}  // namespace cortado
}  // namespace kaldi
