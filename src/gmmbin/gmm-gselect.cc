#include <cmath>

#include "feat/paired-tables.h"
#include "gmm/diag-gmm.h"
#include "gmm/gaussian-selection.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the likeliest Gaussians of each frame, best first.

Usage: gmm-gselect [options] <gmm> <feats-rspecifier> <selection-wspecifier>
 e.g.: gmm-gselect --n=30 0.dubm ark:feats.ark ark:gselect.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 count = 50;
    std::string earlier_table, likes_table;
    ParseOptions po(kUsage);
    po.Register("n", &count, "Gaussians for each frame");
    po.Register("gselect", &earlier_table,
                "Table of an earlier selection to choose from");
    po.Register("write-likes", &likes_table,
                "Table to write each utterance's log-likelihood to");
    const auto [gmm_file, from, to] = po.Positional<3>(argc, argv);
    if (count < 1) KALDI_ERR << "--n must be positive.";
    const auto gmm = ReadKaldiObject<DiagGmm>(gmm_file);
    RandomAccessTableReader<GaussianSelection> earlier(earlier_table);
    TableWriter<GaussianSelection> writer(to);
    TableWriter<float> likes(likes_table);
    double total = 0, num_frames = 0;
    const UtteranceCounts counts = ForEachUtterance(
        from, [&](const std::string &key, const Matrix<float> &feats) {
          const GaussianSelection *allowed =
              earlier.IsOpen()
                  ? FindPerFrame(&earlier, key, feats.NumRows(), "selection")
                  : nullptr;
          if (earlier.IsOpen() && allowed == nullptr) return false;
          Matrix<float> log_likes = gmm.LogLikelihoods(feats);
          GaussianSelection selection(feats.NumRows());
          std::vector<GaussianPosterior> best;
          double sum = 0;
          for (int32 t = 0; t < feats.NumRows(); ++t) {
            if (allowed != nullptr) KeepOnly((*allowed)[t], log_likes.Row(t));
            LikeliestGaussians(log_likes.Row(t), count, -INFINITY, &best);
            sum += ConvertToPosteriors(best, 0);
            for (const GaussianPosterior &entry : best)
              selection[t].push_back(entry.gaussian);
          }
          writer.Write(key, selection);
          likes.Write(key, static_cast<float>(sum));
          total += sum;
          num_frames += feats.NumRows();
          return true;
        });
    writer.Close();
    likes.Close();
    KALDI_LOG << "Done " << counts.done << " files, " << counts.skipped
              << " with errors, average UBM log-likelihood is "
              << total / num_frames << " over " << num_frames << " frames.";
    return counts.ExitStatus();
  });
}
