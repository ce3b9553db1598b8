
#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the posterior probability of each transition id at each frame of
lattices, and optionally their total log-likelihoods.

Usage: lattice-to-post [options] <lattice-rspecifier> \
         <posteriors-wspecifier> [<log-likelihood-wspecifier>]
 e.g.: lattice-to-post --acoustic-scale=0.1 ark:lat.ark ark:post.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions options;
    ParseOptions po(kUsage);
    options.RegisterAcoustic(&po);
    options.RegisterLm(&po);
    const auto [from, to, likelihood_table] = po.Positional<2, 1>(argc, argv);
    TableWriter<Posterior> posteriors(to);
    TableWriter<float> likelihoods(likelihood_table);
    double total = 0.0, acoustic = 0.0, num_frames = 0.0;
    const LatticeCounts counts =
        ForEachLattice(from, [&](const std::string &key, FlatLattice *lattice) {
          ScaleLattice(options.Scales(), lattice);
          TopSortAndTrim(lattice);
          if (!HasPaths(key, *lattice)) return false;
          const LatticePosteriors result = ComputePosteriors(*lattice);
          posteriors.Write(key, result.transition_ids);
          likelihoods.Write(key, static_cast<float>(result.log_likelihood));
          total += result.log_likelihood;
          acoustic += result.acoustic_log_likelihood;
          num_frames += static_cast<double>(result.transition_ids.size());
          return true;
        });
    posteriors.Close();
    likelihoods.Close();
    KALDI_LOG << "Overall average log-like/frame is " << total / num_frames
              << " over " << num_frames
              << " frames.  Average acoustic like/frame is "
              << acoustic / num_frames;
    return counts.Report();
  });
}
