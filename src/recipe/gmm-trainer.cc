#include "recipe/gmm-trainer.h"

#include "gmmam/model-init.h"

#include "hmm/tree-accumulation.h"
#include "transform/affine-transforms.h"
#include "transform/lda-estimate.h"
#include "transform/mllt.h"
#include "util/kaldi-io.h"
#include "util/ordered-tasks.h"
#include "util/progress-log.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

void GmmTrainerOptions::Register(OptionsItf *options) {
  options->Register("num-iters", &num_iters,
                    "Iterations, counting the model that they start from");
  options->Register("max-iter-inc", &max_iter_inc,
                    "The last iteration that adds Gaussians");
  options->Register("total-gaussians", &total_gaussians,
                    "Gaussians to aim for");
  options->Register("power", &power,
                    "A pdf's share of them is its frames to this power");
  options->Register("initial-beam", &initial_beam,
                    "The beam of the first alignment after a flat start");
  options->Register("realign-iters", &realign_iters,
                    "The iterations that align again");
  options->Register("transform-iters", &transform_iters,
                    "The iterations that estimate MLLT or fMLLR");
  options->Register("dim", &lda_dim, "Dimensions that LDA keeps");
  options->Register("rand-prune", &rand_prune,
                    "LDA and MLLT sample the weights below this");
  tree.Register(options);
  options->Register("srand", &seed, "Seed for the random choices");
}

GmmTrainer::GmmTrainer(GmmTrainerOptions options, GmmCorpus *corpus,
                       CorpusAligner *aligner, std::string lang_dir)
    : options_(std::move(options)),
      corpus_(*corpus),
      aligner_(*aligner),
      lang_dir_(std::move(lang_dir)),
      rng_(options_.seed) {
  if (options_.num_iters < 1 || options_.max_iter_inc < 1)
    KALDI_ERR << "--num-iters and --max-iter-inc must be positive.";
}

template <typename Stats, typename Add>
Stats GmmTrainer::Sum(const Stats &zero, Add add) const {
  return ParallelSum(corpus_.NumThreads(), corpus_.Size(), zero,
                     [&](size_t u, Stats *stats) {
                       if (!aligner_.alignments[u].empty())
                         corpus_.InContext(u, [&] { add(u, stats); });
                     });
}

Matrix<float> GmmTrainer::EstimateLda(const TransitionModel &old_model) {
  const uint64 seed = rng_.Bits();
  const LdaEstimate stats =
      Sum(LdaEstimate(old_model.NumPdfs(), corpus_.Spliced(0).NumCols()),
          [&](size_t u, LdaEstimate *part) {
            Rng rng(seed + u);
            part->AccumulateFrames(
                corpus_.Spliced(u),
                ConvertPosteriorToPdfs(old_model,
                                       aligner_.SpeechPosterior(old_model, u)),
                options_.rand_prune, &rng);
          });
  corpus_.SetTransform(stats.FeatureTransform({options_.lda_dim, 1, 0, false}));
  stats.LogSeparations(options_.lda_dim);
  return stats.FeatureTransform({-1, 1, 0, false});
}

void GmmTrainer::StartFlat() {
  started_flat_ = true;
  const auto topology = ReadKaldiObject<HmmTopology>(lang_dir_ + "/topo");
  tree_ = MonophoneTree(ReadIntegerLines(lang_dir_ + "/phones/sets.int"),
                        CountPdfClasses(topology));
  const GaussStats all =
      ParallelSum(corpus_.NumThreads(), corpus_.Size(),
                  GaussStats(corpus_.Features(0).NumCols(), 0),
                  [&](size_t u, GaussStats *part) {
                    corpus_.InContext(u, [&] {
                      const Matrix<float> feats = corpus_.Features(u);
                      for (int32 t = 0; t < feats.NumRows(); ++t)
                        part->Accumulate(feats.Row(t));
                    });
                  });
  ModelUpdateOptions first_update;
  first_update.gaussians.min_gaussian_occupancy = 3;
  model_ = FlatStartModel(tree_, topology,
                          GaussianOf(all, first_update.gaussians.min_variance),
                          0, &rng_);
  aligner_.CompileGraphs(model_.transitions, tree_);
  const uint64 seed = rng_.Bits();
  corpus_.ForEach([&](size_t u) {
    Rng rng(seed + u);
    aligner_.alignments[u] =
        AlignEqually(aligner_.Graph(u), corpus_.NumFrames(u), &rng)
            .value_or(std::vector<int32>());
  });
  Reestimate(first_update, 0);
}

ContextDependency GmmTrainer::GrowTree(const TreeStats &stats,
                                       const HmmTopology &topology) const {
  const ContextOptions &context = options_.tree.context;
  const int32 middle_class = MostPdfClasses(topology) > 1 ? 1 : 0;
  PhoneSets sets =
      ClusterPhones(stats, ReadIntegerLines(lang_dir_ + "/phones/sets.int"),
                    context.central_position, IntegerSet({middle_class}));
  for (std::vector<int32> &set :
       ReadIntegerLines(lang_dir_ + "/phones/extra_questions.int"))
    sets.push_back(std::move(set));
  return BuildTree(
      options_.tree, ReadTreeRoots(lang_dir_ + "/phones/roots.int"),
      CountPdfClasses(topology),
      Questions(sets, context.width, MostPdfClasses(topology)), stats);
}

void GmmTrainer::ConvertAlignments(const AlignmentConverter &converter) {
  const uint64 seed = rng_.Bits();
  corpus_.ForEach([&](size_t u) {
    Rng rng(seed + u);
    aligner_.alignments[u] = converter.Convert(aligner_.alignments[u], &rng)
                                 .value_or(std::vector<int32>());
  });
}

void GmmTrainer::StartFromAlignments(const TransitionModel &old_model,
                                     int32 subsampling) {
  // The pdf classes must be those of the new topology.
  const auto topology = ReadKaldiObject<HmmTopology>(lang_dir_ + "/topo");
  const ContextDependency plain_tree =
      MonophoneTree({}, CountPdfClasses(topology));
  const TransitionModel plain(plain_tree, topology);
  ConvertAlignments({old_model, plain, plain_tree, subsampling});
  TreeStatsOptions how;
  how.context = options_.tree.context;
  how.context.Check();
  how.context_free_phones =
      ReadPhoneList(lang_dir_ + "/phones/context_indep.csl");
  const TreeStats stats = Sum(TreeStats(), [&](size_t u, TreeStats *part) {
    const Matrix<float> feats = corpus_.Features(u);
    const MatrixView<const float> kept(
        feats.Data(), DivideRoundingUp(feats.NumRows(), subsampling),
        feats.NumCols(), feats.NumCols() * subsampling);
    AccumulateTreeStats(how, plain, aligner_.alignments[u], kept, part);
  });
  tree_ = GrowTree(stats, topology);
  const std::vector<GaussStats> leaves = StatsOfLeaves(tree_, stats);
  model_ = ModelFromLeaves(tree_, topology, leaves, how.variance_floor);
  occupancies_ = OccupanciesOf(leaves);

  ConvertAlignments({plain, model_.transitions, tree_});
  if (options_.num_iters > 1) aligner_.CompileGraphs(model_.transitions, tree_);
}

void GmmTrainer::EstimateMllt() {
  const uint64 seed = rng_.Bits();
  const Matrix<float> rotation =
      Sum(MlltStats(model_.Dim()), [&](size_t u, MlltStats *part) {
        Rng rng(seed + u);
        const Matrix<float> feats = corpus_.Features(u);
        part->Accumulate(
            model_.pdfs, feats,
            model_.GaussianPosteriors(
                feats, aligner_.SpeechPosterior(model_.transitions, u)),
            options_.rand_prune, &rng);
      }).Estimate();
  model_.TransformMeans(rotation);
  corpus_.SetTransform(ComposeTransforms(rotation, corpus_.Transform(), false));
}

void GmmTrainer::Reestimate(const ModelUpdateOptions &options,
                            int32 num_gaussians) {
  const ModelStats stats =
      Sum(ModelStats(model_, model_.Dim()), [&](size_t u, ModelStats *part) {
        const Matrix<float> feats = corpus_.Features(u);
        part->Accumulate(model_, AlignmentToPosterior(aligner_.alignments[u]),
                         feats, feats);
      });
  occupancies_ = stats.Occupancies();
  if (occupancies_.Sum() == 0)
    KALDI_ERR << "No utterance is aligned; check that the transcripts belong "
                 "to the audio, and to "
              << lang_dir_ << '.';
  stats.LogLikelihood();
  stats.Update(options, &model_);
  MixUp({num_gaussians, 0, options_.power}, occupancies_, &rng_, &model_);
}

void GmmTrainer::Iterate(Transforms transforms) {
  const IntegerSet realigning(
      ParseIntegers(options_.realign_iters, " ,", "--realign-iters"));
  const IntegerSet transforming(
      ParseIntegers(options_.transform_iters, " ,", "--transform-iters"));
  const int32 at_first = model_.NumGauss();
  ProgressLog progress(options_.num_iters - 1, "iterations");
  for (int32 iteration = 1; iteration < options_.num_iters; ++iteration) {
    KALDI_LOG << "Iteration " << iteration;
    if (realigning.Has(iteration))
      aligner_.Align(
          model_, started_flat_ && iteration == 1 ? options_.initial_beam : 0);
    if (transforming.Has(iteration) && transforms == kMllt) EstimateMllt();
    if (transforming.Has(iteration) && transforms == kFmllr)
      aligner_.Adapt(model_, model_);
    const int64 added = int64{options_.total_gaussians - at_first} *
                        std::min(iteration - 1, options_.max_iter_inc) /
                        options_.max_iter_inc;
    Reestimate({}, at_first + static_cast<int32>(added));
    progress.Advance();
  }
}

GmmModel GmmTrainer::SpeakerIndependentModel() const {
  const ModelStats stats =
      Sum(ModelStats(model_, model_.Dim()), [&](size_t u, ModelStats *part) {
        part->Accumulate(model_, AlignmentToPosterior(aligner_.alignments[u]),
                         corpus_.Features(u), corpus_.Unadapted(u));
      });
  ModelUpdateOptions options;
  options.gaussians.remove_low_count_gaussians = false;
  GmmModel model = model_;
  stats.Update(options, &model);
  return model;
}

}  // namespace cortado
}  // namespace kaldi
