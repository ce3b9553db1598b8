#include "gmm/ubm-training.h"

#include <algorithm>
#include <numeric>

#include "gmm/gaussians.h"
#include "util/ordered-tasks.h"
#include "util/progress-log.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kFramesAtOnce = 256;

struct ScoredStats {
  GmmStats stats;
  double log_likelihood = 0;

  void Add(const ScoredStats &other) {
    stats.Add(other.stats);
    log_likelihood += other.log_likelihood;
  }
};

DiagGmm StartAtRandomFrames(int32 num_gauss, MatrixView<const float> frames,
                            double min_variance, Rng *rng) {
  std::vector<int32> rows(frames.rows);
  std::iota(rows.begin(), rows.end(), 0);
  rng->Shuffle(&rows);
  std::vector<Gaussian> gaussians(num_gauss,
                                  GaussianOfFrames(frames, min_variance));
  for (int32 g = 0; g < num_gauss; ++g) {
    gaussians[g].weight = 1.0 / num_gauss;
    gaussians[g].mean = Vector<double>(frames.Row(rows[g]));
  }
  return MixtureOf(gaussians);
}

}  // namespace

double AccumulateFrames(const DiagGmm &gmm, MatrixView<const float> frames,
                        Span<const float> weights,
                        const GaussianSelection *selection, GmmStats *stats) {
  double total = 0;
  for (int32 first = 0; first < frames.rows; first += kFramesAtOnce) {
    const MatrixView<const float> block =
        frames.RowRange(first, std::min(kFramesAtOnce, frames.rows - first));
    Matrix<float> posteriors = gmm.LogLikelihoods(block);
    for (int32 i = 0; i < posteriors.NumRows(); ++i) {
      const float weight = weights.Empty() ? 1 : weights[first + i];
      if (selection != nullptr)
        KeepOnly((*selection)[first + i], posteriors.Row(i));
      total += weight * NormalizeLogLikelihoods(posteriors.Row(i));
      if (weight != 1)
        for (float &posterior : posteriors.Row(i)) posterior *= weight;
    }
    stats->AccumulateRows(block, posteriors);
  }
  return total;
}

std::vector<std::vector<std::pair<int32, float>>> PrunedPosteriors(
    const DiagGmm &gmm, MatrixView<const float> frames, int32 max_count,
    float min_post, double *log_likelihood) {
  if (max_count < 1 || !(min_post >= 0 && min_post < 1))
    KALDI_ERR << "At least one Gaussian must be selected, and --min-post must "
                 "be from 0 to below 1.";
  std::vector<std::vector<std::pair<int32, float>>> posteriors(frames.rows);
  std::vector<GaussianPosterior> selected;
  for (int32 first = 0; first < frames.rows; first += kFramesAtOnce) {
    const Matrix<float> log_likes = gmm.LogLikelihoods(
        frames.RowRange(first, std::min(kFramesAtOnce, frames.rows - first)));
    for (int32 i = 0; i < log_likes.NumRows(); ++i) {
      *log_likelihood +=
          SelectGaussians(log_likes.Row(i), max_count, min_post, &selected);
      for (const GaussianPosterior &entry : selected)
        posteriors[first + i].emplace_back(entry.gaussian, entry.posterior);
    }
  }
  return posteriors;
}

void FrameSample::Add(MatrixView<const float> frames, Rng *rng) {
  if (frames.rows == 0) return;
  if (num_seen_ > 0 && frames.cols != dim_)
    KALDI_ERR << "The features have dimension " << frames.cols
              << ", but earlier ones have " << dim_ << '.';
  dim_ = frames.cols;
  for (int32 t = 0; t < frames.rows; ++t) {
    if (++num_seen_ <= capacity_) {
      values_.insert(values_.end(), frames.Row(t).begin(), frames.Row(t).end());
    } else if (const uint64 slot = rng->Bits() % num_seen_;
               slot < static_cast<uint64>(capacity_)) {
      std::copy_n(frames.RowData(t), dim_, &values_[slot * dim_]);
    }
  }
}

DiagGmm TrainUbm(const UbmOptions &options, MatrixView<const float> frames,
                 Rng *rng) {
  if (options.num_gauss < 1 || options.num_iters < 1)
    KALDI_ERR << "--num-gauss and --num-iters must be positive.";
  int32 target = options.num_gauss_init > 0
                     ? std::min(options.num_gauss_init, options.num_gauss)
                     : options.num_gauss;
  constexpr int32 kFewestFramesEach = 10;
  if (frames.rows / kFewestFramesEach < target)
    KALDI_ERR << frames.rows << " frames are too few for " << target
              << " Gaussians; lower --num-gauss or give more data.";
  DiagGmm gmm =
      StartAtRandomFrames(target, frames, options.update.min_variance, rng);
  const int32 step = DivideRoundingUp(options.num_gauss - target,
                                      std::max(options.num_iters / 2, 1));
  ProgressLog progress(options.num_iters, "iterations");
  for (int32 iteration = 0; iteration < options.num_iters; ++iteration) {
    const ScoredStats sum = ParallelSum(
        options.num_threads, DivideRoundingUp(frames.rows, kFramesAtOnce),
        ScoredStats{{gmm.NumGauss(), gmm.Dim()}},
        [&](size_t block, ScoredStats *part) {
          const auto first = static_cast<int32>(block) * kFramesAtOnce;
          part->log_likelihood += AccumulateFrames(
              gmm,
              frames.RowRange(first,
                              std::min(kFramesAtOnce, frames.rows - first)),
              {}, nullptr, &part->stats);
        });
    KALDI_LOG << "Likelihood per frame on iteration " << iteration << " was "
              << sum.log_likelihood / frames.rows << " over " << frames.rows
              << " frames.";
    sum.stats.Update(options.update, kGmmAll, &gmm);
    target = std::min(options.num_gauss, target + step);
    constexpr float kPerturbation = 0.1f;
    SplitGaussians(target, kPerturbation, rng, &gmm);
    progress.Advance();
  }
  return gmm;
}

}  // namespace cortado
}  // namespace kaldi
