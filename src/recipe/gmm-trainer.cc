#include "recipe/gmm-trainer.h"

#include <cstdio>

#include "gmmam/model-init.h"
#include "hmm/tree-accumulation.h"
#include "transform/affine-transforms.h"
#include "util/kaldi-io.h"
#include "util/progress-log.h"
#include "util/stats-files.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

GmmTrainer::GmmTrainer(const GmmTrainerOptions &options)
    : options_(options), rng_(options.seed) {
  if (options.pass_command.empty()) own_shard_.emplace(options);
}

GmmPass::Stats GmmTrainer::Pass(GmmPass::Step step) {
  Queue(step);
  ++pass_.number;
  GmmPass::Stats stats;
  if (own_shard_) {
    stats = own_shard_->Run(pass_);
  } else {
    const std::string file = options_.PassFile("pass", pass_.number);
    WriteKaldiObject(pass_, file, true);
    const std::string number = std::to_string(pass_.number);
    WithEntryContext("Pass", number, "the shards", [&] {
      Input(options_.pass_command + ' ' + number + " >&2 |").Close();
    });
    std::remove(file.c_str());
  }
  pass_.steps.clear();
  return stats;
}

template <typename Stats>
Stats GmmTrainer::Sum(GmmPass::Step step) {
  if (own_shard_) return std::get<Stats>(Pass(step));
  Pass(step);
  std::vector<std::string> files;
  for (int32 shard = 1; shard <= options_.num_shards; ++shard)
    files.push_back(options_.PassFile("stats", pass_.number, shard));
  auto total = SumStatsFiles<Stats>(files);
  for (const std::string &file : files) std::remove(file.c_str());
  return total;
}

template <typename T>
void GmmTrainer::Write(const T &object, const char *name) const {
  WriteKaldiObject(object, options_.model_dir + '/' + name, true);
}

void GmmTrainer::StartFlat() {
  const std::string &lang = options_.lang_dir;
  const auto topology = ReadKaldiObject<HmmTopology>(lang + "/topo");
  pass_.tree = MonophoneTree(ReadIntegerLines(lang + "/phones/sets.int"),
                             CountPdfClasses(topology));
  const auto all = Sum<GaussStats>(GmmPass::kSumFrames);
  ModelUpdateOptions first_update;
  first_update.gaussians.min_gaussian_occupancy = 3;
  model_ = FlatStartModel(pass_.tree, topology,
                          GaussianOf(all, first_update.gaussians.min_variance),
                          0, &rng_);
  Queue(GmmPass::kCompileGraphs);
  Queue(GmmPass::kAlignEqually);
  Reestimate(first_update, 0);
}

void GmmTrainer::EstimateLda() {
  const auto stats = Sum<LdaEstimate>(GmmPass::kSumLda);
  pass_.transform = stats.FeatureTransform(
      FeatureTransformOptions::PlainLda(options_.lda_dim));
  stats.LogSeparations(options_.lda_dim);
  Write(stats.FeatureTransform(FeatureTransformOptions::PlainLda(-1)),
        "full.mat");
}

ContextDependency GmmTrainer::GrowTree(const TreeStats &stats,
                                       const HmmTopology &topology) const {
  const std::string phones = options_.lang_dir + "/phones/";
  const ContextOptions &context = options_.tree.context;
  const int32 middle_class = MostPdfClasses(topology) > 1 ? 1 : 0;
  PhoneSets sets =
      ClusterPhones(stats, ReadIntegerLines(phones + "sets.int"),
                    context.central_position, IntegerSet({middle_class}));
  for (std::vector<int32> &set :
       ReadIntegerLines(phones + "extra_questions.int"))
    sets.push_back(std::move(set));
  return BuildTree(options_.tree, ReadTreeRoots(phones + "roots.int"),
                   CountPdfClasses(topology),
                   Questions(sets, context.width, MostPdfClasses(topology)),
                   stats, options_.corpus.num_threads);
}

void GmmTrainer::StartFromAlignments() {
  const auto topology =
      ReadKaldiObject<HmmTopology>(options_.lang_dir + "/topo");
  Queue(GmmPass::kReadAlignments);
  if (options_.kind == "lda-mllt") EstimateLda();
  if (options_.kind == "sat" && options_.transforms_in.empty())
    Queue(GmmPass::kAdaptToOldModel);
  const auto stats = Sum<TreeStats>(GmmPass::kSumContexts);
  pass_.tree = GrowTree(stats, topology);
  const std::vector<GaussStats> leaves = StatsOfLeaves(pass_.tree, stats);
  model_ = ModelFromLeaves(pass_.tree, topology, leaves,
                           TreeStatsOptions().variance_floor);
  occupancies_ = OccupanciesOf(leaves);
  Queue(GmmPass::kConvertAlignments);
  if (options_.num_iters > 1) Queue(GmmPass::kCompileGraphs);
}

void GmmTrainer::EstimateMllt() {
  const Matrix<float> rotation = Sum<MlltStats>(GmmPass::kSumMllt).Estimate();
  model_.TransformMeans(rotation);
  pass_.transform = ComposeTransforms(rotation, pass_.transform, false);
}

void GmmTrainer::Reestimate(ModelUpdateOptions options, int32 num_gaussians) {
  const auto stats = Sum<ModelStats>(GmmPass::kSumModel);
  occupancies_ = stats.Occupancies();
  if (occupancies_.Sum() == 0)
    KALDI_ERR << "No utterance is aligned; check that the transcripts belong "
                 "to the audio, and to "
              << options_.lang_dir << '.';
  stats.LogLikelihood();
  options.num_threads = options_.corpus.num_threads;
  stats.Update(options, &model_);
  MixUp({num_gaussians, 0, options_.power}, occupancies_, &rng_, &model_);
}

void GmmTrainer::Iterate() {
  const IntegerSet realigning(
      ParseIntegers(options_.realign_iters, " ,", "--realign-iters"));
  const IntegerSet transforming(
      ParseIntegers(options_.transform_iters, " ,", "--transform-iters"));
  const std::string &kind = options_.kind;
  const int32 at_first = model_.NumGauss();
  ProgressLog progress(options_.num_iters - 1, "iterations");
  for (int32 iteration = 1; iteration < options_.num_iters; ++iteration) {
    KALDI_LOG << "Iteration " << iteration;
    if (realigning.Has(iteration))
      Queue(kind == "mono" && iteration == 1 ? GmmPass::kAlignWithInitialBeam
                                             : GmmPass::kAlign);
    if (transforming.Has(iteration) && kind == "lda-mllt") EstimateMllt();
    if (transforming.Has(iteration) && kind == "sat") Queue(GmmPass::kAdapt);
    const int64 added = int64{options_.total_gaussians - at_first} *
                        std::min(iteration - 1, options_.max_iter_inc) /
                        options_.max_iter_inc;
    Reestimate({}, at_first + static_cast<int32>(added));
    progress.Advance();
  }
}

GmmModel GmmTrainer::SpeakerIndependentModel() {
  ModelUpdateOptions options;
  options.gaussians.remove_low_count_gaussians = false;
  GmmModel model = model_;
  Sum<ModelStats>(GmmPass::kSumUnadaptedModel).Update(options, &model);
  return model;
}

void GmmTrainer::Train() {
  if (options_.kind == "mono")
    StartFlat();
  else
    StartFromAlignments();
  Iterate();
  if (options_.kind == "lda-mllt") Write(pass_.transform, "final.mat");
  if (options_.kind == "sat") Write(SpeakerIndependentModel(), "final.alimdl");
  Pass(GmmPass::kWriteResults);
  Write(pass_.tree, "tree");
  Write(occupancies_, "final.occs");
  Write(model_, "final.mdl");
  KALDI_LOG << "The model has " << pass_.tree.NumPdfs() << " pdfs and "
            << model_.NumGauss() << " Gaussians.";
}

}  // namespace cortado
}  // namespace kaldi
