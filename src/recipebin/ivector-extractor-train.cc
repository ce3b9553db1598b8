
#include "feat/feature-transforms.h"
#include "feat/online-cmvn.h"
#include "feat/paired-tables.h"
#include "gmm/ubm-training.h"
#include "ivector/extractor-training.h"
#include "matrix/general-matrix.h"
#include "recipe/record-file.h"
#include "util/kaldi-io.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/progress-log.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Trains an extractor for ivector-extract-online2, with all its iterations, on
many threads. The features are those before normalisation and splicing. It
keeps their sums on disk: 4 bytes for each utterance, Gaussian and dimension.

Usage: ivector-extractor-train [options] <global-cmvn-stats> <transform> \
         <ubm> <feats-rspecifier> <extractor-out>
 e.g.: ivector-extractor-train --num-threads=8 --left-context=3 \
         --right-context=3 global_cmvn.stats final.mat final.dubm \
         scp:feats.scp final.ie
)";

struct FrontEnd {
  OnlineCmvnOptions cmvn;
  SpliceOptions splice;
  Matrix<double> global_stats;
  Matrix<float> transform;

  Matrix<float> Project(const Matrix<float> &feats) const {
    const Matrix<float> spliced =
        SpliceFrames(splice, feats, 0, feats.NumRows());
    if (!TransformAccepts(transform, spliced.NumCols()))
      KALDI_ERR << "The spliced features have dimension " << spliced.NumCols()
                << " but the transform has " << transform.NumCols()
                << " columns.";
    return TransformFrames(transform, spliced);
  }
};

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

int main(int argc, char **argv) {
  return RunProgram([&] {
    FrontEnd front;
    ExtractorUpdateOptions update;
    int32 dim = 100, num_iters = 10, num_gselect = 5, seed = 0;
    float min_post = 0.025f, posterior_scale = 0.1f;
    bool normalized_stats = false;
    std::string scratch_dir;
    ParseOptions po(kUsage);
    front.cmvn.Register(&po);
    front.splice.Register(&po);
    update.Register(&po);
    RegisterScratchDir(&po, &scratch_dir);
    po.Register("ivector-dim", &dim, "The dimension of the i-vectors");
    po.Register("num-iters", &num_iters, "Passes over the data");
    po.Register("num-gselect", &num_gselect, "Most Gaussians for each frame");
    po.Register("min-post", &min_post, "Drop those with a smaller posterior");
    po.Register("posterior-scale", &posterior_scale,
                "Multiplies the posteriors, since frames are not independent");
    po.Register("online-cmvn-iextractor", &normalized_stats,
                "Model the normalised features; otherwise only the posteriors "
                "use them");
    po.Register("srand", &seed, "Seed for the first extractor");
    const auto arguments = po.Positional<5>(argc, argv);
    front.global_stats = ReadGlobalCmvnStats(arguments[0]);
    front.cmvn.Check();
    front.splice.Check();
    ReadKaldiObject(arguments[1], &front.transform);
    const auto ubm = ReadKaldiObject<DiagGmm>(arguments[2]);
    std::vector<std::string> keys;
    RecordFile feats = RecordFile::Create(scratch_dir);
    for (const auto &[key, matrix] : ReadTable<GeneralMatrix>(arguments[3])) {
      if (matrix.NumRows() == 0) continue;
      feats.Put(keys.size(), matrix);
      keys.push_back(key);
    }

    StoredSums sums{RecordFile::Create(scratch_dir), keys.size()};
    const FrameScatters scatters = ParallelSum(
        update.num_threads, keys.size(),
        FrameScatters(ubm.NumGauss(), ubm.Dim()),
        [&](size_t u, FrameScatters *part) {
          WithEntryContext("Utterance", keys[u], arguments[3], [&] {
            const Matrix<float> raw = feats.Get<GeneralMatrix>(u).ToMatrix();
            Matrix<float> normalized = raw;
            OnlineCmvn(front.cmvn, front.global_stats).Normalize(normalized);
            normalized = front.Project(normalized);
            double log_likelihood = 0;
            Posterior posteriors = PrunedPosteriors(
                ubm, normalized, num_gselect, min_post, &log_likelihood);
            for (auto &frame : posteriors)
              for (auto &entry : frame) entry.second *= posterior_scale;
            sums.Put(u, part->Accumulate(
                            normalized_stats ? normalized : front.Project(raw),
                            posteriors));
          });
        });

    Rng rng(seed);
    IvectorExtractor extractor = RandomExtractor(FullGmm(ubm), dim, &rng);
    ProgressLog progress(num_iters, "iterations");
    for (int32 iteration = 0; iteration < num_iters; ++iteration) {
      ExtractorStats stats(extractor);
      sums.AddTo(extractor, update.num_threads, &stats);
      stats.AddScatters(extractor, scatters, true);
      extractor = stats.Update(update, extractor);
      progress.Advance();
    }
    WriteKaldiObject(extractor, arguments[4], true);
    return 0;
  });
}
