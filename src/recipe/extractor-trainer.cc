#include "recipe/extractor-trainer.h"

#include <algorithm>

#include "feat/paired-tables.h"
#include "gmm/ubm-training.h"
#include "matrix/general-matrix.h"
#include "recipe/record-file.h"
#include "util/ordered-tasks.h"
#include "util/progress-log.h"

namespace kaldi {
inline namespace cortado {

namespace {

struct StoredSums {
  RecordFile records;
  size_t num_utterances;

  void Put(size_t u, const UtteranceSums &sums) {
    records.Put(2 * u, sums.counts);
    records.Put(2 * u + 1, sums.sums);
  }

  void AddTo(const IvectorExtractor &extractor, int32 num_threads,
             ExtractorStats *stats) const {
    constexpr size_t kAtOnce = 512;
    std::vector<UtteranceSums> batch;
    for (size_t first = 0; first < num_utterances; first += kAtOnce) {
      batch.resize(std::min(kAtOnce, num_utterances - first));
      ParallelFor(num_threads, batch.size(), [&](size_t i) {
        batch[i] = {records.Get<Vector<float>>(2 * (first + i)),
                    records.Get<Matrix<float>>(2 * (first + i) + 1)};
      });
      stats->Accumulate(extractor, batch, num_threads);
    }
  }
};

}  // namespace

Matrix<float> IvectorFrontEnd::Project(const Matrix<float> &feats) const {
  const Matrix<float> spliced = SpliceFrames(splice, feats, 0, feats.NumRows());
  if (!TransformAccepts(transform, spliced.NumCols()))
    KALDI_ERR << "The spliced features have dimension " << spliced.NumCols()
              << " but the transform has " << transform.NumCols()
              << " columns.";
  return TransformFrames(transform, spliced);
}

Matrix<float> IvectorFrontEnd::NormalizeAndProject(Matrix<float> feats) const {
  OnlineCmvn(cmvn, global_stats).Normalize(feats);
  return Project(feats);
}

void ExtractorTrainerOptions::Register(OptionsItf *options) {
  update.Register(options);
  RegisterScratchDir(options, &scratch_dir);
  options->Register("ivector-dim", &ivector_dim,
                    "The dimension of the i-vectors");
  options->Register("num-iters", &num_iters, "Passes over the data");
  options->Register("num-gselect", &num_gselect,
                    "Most Gaussians for each frame");
  options->Register("min-post", &min_post,
                    "Drop those with a smaller posterior");
  options->Register(
      "posterior-scale", &posterior_scale,
      "Multiplies the posteriors, since frames are not independent");
  options->Register(
      "online-cmvn-iextractor", &models_normalized_features,
      "Model the normalised features; otherwise only the posteriors "
      "use them");
  options->Register("srand", &seed, "Seed for the first extractor");
}

IvectorExtractor TrainOnlineExtractor(const ExtractorTrainerOptions &options,
                                      const IvectorFrontEnd &front_end,
                                      const DiagGmm &ubm,
                                      const std::string &feats_rspecifier) {
  std::vector<std::string> keys;
  RecordFile feats = RecordFile::Create(options.scratch_dir);
  for (const auto &[key, matrix] : ReadTable<GeneralMatrix>(feats_rspecifier)) {
    if (matrix.NumRows() == 0) continue;
    feats.Put(keys.size(), matrix);
    keys.push_back(key);
  }

  StoredSums sums{RecordFile::Create(options.scratch_dir), keys.size()};
  const auto accumulate = [&](size_t u, FrameScatters *scatters) {
    const Matrix<float> raw = feats.Get<GeneralMatrix>(u).ToMatrix();
    const Matrix<float> normalized = front_end.NormalizeAndProject(raw);
    double log_likelihood = 0;
    Posterior posteriors =
        PrunedPosteriors(ubm, normalized, options.num_gselect, options.min_post,
                         &log_likelihood);
    for (auto &frame : posteriors)
      for (auto &entry : frame) entry.second *= options.posterior_scale;
    sums.Put(u, scatters->Accumulate(options.models_normalized_features
                                         ? normalized
                                         : front_end.Project(raw),
                                     posteriors));
  };
  const int32 num_threads = options.update.num_threads;
  const FrameScatters scatters = ParallelSum(
      num_threads, keys.size(), FrameScatters(ubm.NumGauss(), ubm.Dim()),
      [&](size_t u, FrameScatters *part) {
        WithEntryContext("Utterance", keys[u], feats_rspecifier,
                         [&] { accumulate(u, part); });
      });

  Rng rng(options.seed);
  IvectorExtractor extractor =
      RandomExtractor(FullGmm(ubm), options.ivector_dim, &rng);
  ProgressLog progress(options.num_iters, "iterations");
  for (int32 iteration = 0; iteration < options.num_iters; ++iteration) {
    ExtractorStats stats(extractor);
    sums.AddTo(extractor, num_threads, &stats);
    stats.AddScatters(extractor, scatters, /*keep=*/true);
    extractor = stats.Update(options.update, extractor);
    progress.Advance();
  }
  return extractor;
}

}  // namespace cortado
}  // namespace kaldi
