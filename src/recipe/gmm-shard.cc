#include "recipe/gmm-shard.h"

#include <array>
#include <filesystem>

#include "hmm/tree-accumulation.h"
#include "util/kaldi-io.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

namespace {

// The new topology without contexts: a tree's statistics need its pdf classes.
struct PlainModel {
  explicit PlainModel(const std::string &lang_dir)
      : topology(ReadKaldiObject<HmmTopology>(lang_dir + "/topo")),
        tree(MonophoneTree({}, CountPdfClasses(topology))),
        transitions(tree, topology) {}

  HmmTopology topology;
  ContextDependency tree;
  TransitionModel transitions;
};

// Statistics dealt into lanes by their contexts, which threads can add side by
// side.
struct StatsInLanes {
  static constexpr size_t kNumLanes = 8;

  explicit StatsInLanes(TreeStats all = {}) {
    while (!all.by_event.empty()) {
      auto entry = all.by_event.extract(all.by_event.begin());
      size_t sum = 0;
      for (const auto &[key, value] : entry.key()) sum += value;
      auto &lane = lanes[sum % kNumLanes].by_event;
      lane.insert(lane.end(), std::move(entry));
    }
  }

  TreeStats Joined() && {
    TreeStats all;
    for (TreeStats &lane : lanes) all.by_event.merge(lane.by_event);
    return all;
  }

  std::array<TreeStats, kNumLanes> lanes;
};

}  // namespace

void GmmPass::Read(std::istream &is, bool binary) {
  ReadBasicType(is, binary, &number);
  ReadIntegerVector(is, binary, &steps);
  transform.Read(is, binary);
  if (!ReadBasicType<bool>(is, binary)) return;
  tree.Read(is, binary);
  model.Read(is, binary);
}

void GmmPass::Write(std::ostream &os, bool binary) const {
  WriteBasicType(os, binary, number);
  WriteIntegerVector(os, binary, steps);
  transform.Write(os, binary);
  WriteBasicType(os, binary, !model.pdfs.empty());
  if (model.pdfs.empty()) return;
  tree.Write(os, binary);
  model.Write(os, binary);
}

GmmShard::GmmShard(const GmmTrainerOptions &options)
    : options_(options),
      corpus_(options.corpus, options.data_dir),
      aligner_(options.aligner, &corpus_, options.lang_dir,
               options.transcripts) {}

template <typename Stats, typename Add>
Stats GmmShard::Sum(const Stats &zero, Add add) const {
  return ParallelSum(corpus_.NumThreads(), corpus_.Size(), zero,
                     [&](size_t u, Stats *stats) {
                       if (aligner_.alignments.Has(u))
                         corpus_.InContext(u, [&] { add(u, stats); });
                     });
}

void GmmShard::ConvertAlignments(const AlignmentConverter &converter,
                                 uint64 seed) {
  aligner_.SetAlignments([&](size_t u) {
    Rng rng(seed + u);
    return converter.Convert(aligner_.Alignment(u), &rng);
  });
}

GaussStats GmmShard::SumFrames() const {
  const int32 dim = corpus_.Features(corpus_.Specimen()).NumCols();
  return ParallelSum(corpus_.NumThreads(), corpus_.Size(), GaussStats(dim, 0),
                     [&](size_t u, GaussStats *part) {
                       corpus_.InContext(u, [&] {
                         const Matrix<float> feats = corpus_.Features(u);
                         for (int32 t = 0; t < feats.NumRows(); ++t)
                           part->Accumulate(feats.Row(t));
                       });
                     });
}

LdaEstimate GmmShard::SumLda(uint64 seed) const {
  const auto model = ReadKaldiObject<TransitionModel>(options_.old_model);
  const int32 dim = corpus_.Spliced(corpus_.Specimen()).NumCols();
  return Sum(
      LdaEstimate(model.NumPdfs(), dim), [&](size_t u, LdaEstimate *part) {
        Rng rng(seed + u);
        part->AccumulateFrames(
            corpus_.Spliced(u),
            ConvertPosteriorToPdfs(model, aligner_.SpeechPosterior(model, u)),
            options_.rand_prune, &rng);
      });
}

TreeStats GmmShard::SumContexts(uint64 seed) {
  const PlainModel plain(options_.lang_dir);
  const int32 subsampling = options_.subsampling;
  ConvertAlignments({ReadKaldiObject<TransitionModel>(options_.old_model),
                     plain.transitions, plain.tree, subsampling},
                    seed);
  TreeStatsOptions how;
  how.context = options_.tree.context;
  how.context_free_phones =
      ReadPhoneList(options_.lang_dir + "/phones/context_indep.csl");
  const auto add = [&](size_t u, TreeStats *part) {
    const Matrix<float> feats = corpus_.Features(u);
    const MatrixView<const float> kept(
        feats.Data(), DivideRoundingUp(feats.NumRows(), subsampling),
        feats.NumCols(), feats.NumCols() * subsampling);
    AccumulateTreeStats(how, plain.transitions, aligner_.Alignment(u), kept,
                        part);
  };
  // A part grows with the contexts that it has seen, so each sees few.
  constexpr size_t kAtOnce = 16;
  StatsInLanes total;
  OrderedTasks tasks(corpus_.NumThreads());
  for (size_t first = 0; first < corpus_.Size(); first += kAtOnce) {
    tasks.Run([&, first] {
      TreeStats part;
      for (size_t u = first; u < first + kAtOnce; ++u)
        if (aligner_.alignments.Has(u))
          corpus_.InContext(u, [&] { add(u, &part); });
      return [&, part = StatsInLanes(std::move(part))]() mutable {
        ParallelFor(corpus_.NumThreads(), part.lanes.size(), [&](size_t i) {
          total.lanes[i].Add(std::exchange(part.lanes[i], {}));
        });
      };
    });
  }
  tasks.Finish();
  return std::move(total).Joined();
}

MlltStats GmmShard::SumMllt(const GmmModel &model, uint64 seed) const {
  return Sum(MlltStats(model.Dim()), [&](size_t u, MlltStats *part) {
    Rng rng(seed + u);
    const Matrix<float> feats = corpus_.Features(u);
    part->Accumulate(model.pdfs, feats,
                     model.GaussianPosteriors(
                         feats, aligner_.SpeechPosterior(model.transitions, u)),
                     options_.rand_prune, &rng);
  });
}

ModelStats GmmShard::SumModel(const GmmModel &model, bool of_unadapted) const {
  constexpr size_t kFramesAtOnce = 100'000;
  ModelStats stats(model, model.Dim());
  std::vector<AlignedFrames> batch;
  size_t num_frames = 0;
  const auto add_batch = [&] {
    stats.Accumulate(model, batch, corpus_.NumThreads());
    batch.clear();
    num_frames = 0;
  };
  const auto load = [&](size_t u) {
    AlignedFrames frames{aligner_.Alignment(u), corpus_.Features(u),
                         of_unadapted ? corpus_.Unadapted(u) : Matrix<float>()};
    model.CheckFeatures(frames.scored);
    if (frames.alignment.size() != static_cast<size_t>(frames.scored.NumRows()))
      KALDI_ERR << "Its features have changed during the training.";
    return frames;
  };
  OrderedTasks tasks(corpus_.NumThreads());
  for (size_t u = 0; u < corpus_.Size(); ++u) {
    if (!aligner_.alignments.Has(u)) continue;
    tasks.Run([&, u] {
      return [&, frames =
                     corpus_.InContext(u, [&] { return load(u); })]() mutable {
        num_frames += frames.alignment.size();
        batch.push_back(std::move(frames));
        if (num_frames >= kFramesAtOnce) add_batch();
      };
    });
  }
  tasks.Finish();
  add_batch();
  return stats;
}

GmmPass::Stats GmmShard::Take(GmmPass::Step step, const GmmPass &pass,
                              uint64 seed) {
  const GmmModel &model = pass.model;
  switch (step) {
    case GmmPass::kReadAlignments:
      aligner_.ReadAlignments(options_.alignments_in);
      if (!options_.transforms_in.empty() && options_.kind != "lda-mllt")
        corpus_.ReadSpeakerTransforms(options_.transforms_in);
      break;
    case GmmPass::kAdaptToOldModel: {
      const auto old_model = ReadKaldiObject<GmmModel>(options_.old_model);
      aligner_.Adapt(old_model, old_model);
      break;
    }
    case GmmPass::kCompileGraphs:
      aligner_.CompileGraphs(model.transitions, pass.tree);
      break;
    case GmmPass::kAlignEqually:
      aligner_.SetAlignments([&](size_t u) {
        Rng rng(seed + u);
        return AlignEqually(aligner_.Graph(u), corpus_.NumFrames(u), &rng);
      });
      break;
    case GmmPass::kConvertAlignments:
      ConvertAlignments({PlainModel(options_.lang_dir).transitions,
                         model.transitions, pass.tree},
                        seed);
      break;
    case GmmPass::kAlignWithInitialBeam:
      aligner_.Align(model, options_.initial_beam);
      break;
    case GmmPass::kAlign:
      aligner_.Align(model);
      break;
    case GmmPass::kAdapt:
      aligner_.Adapt(model, model);
      break;
    case GmmPass::kWriteResults:
      aligner_.WriteAlignments(options_.alignments_out);
      if (options_.kind == "sat")
        corpus_.WriteSpeakerTransforms("ark:" + options_.model_dir + "/trans." +
                                       std::to_string(options_.shard));
      break;
    case GmmPass::kSumFrames:
      return SumFrames();
    case GmmPass::kSumLda:
      return SumLda(seed);
    case GmmPass::kSumContexts:
      return SumContexts(seed);
    case GmmPass::kSumMllt:
      return SumMllt(model, seed);
    case GmmPass::kSumModel:
    case GmmPass::kSumUnadaptedModel:
      return SumModel(model, step == GmmPass::kSumUnadaptedModel);
  }
  return {};
}

GmmPass::Stats GmmShard::Run(const GmmPass &pass) {
  if (pass.transform.NumRows() > 0) corpus_.SetTransform(pass.transform);
  Rng seeds(RandomBits(RandomBits(options_.seed, pass.number), options_.shard));
  GmmPass::Stats stats;
  for (const int32 step : pass.steps)
    stats = Take(static_cast<GmmPass::Step>(step), pass, seeds.Bits());
  return stats;
}

void GmmShard::RunFromFiles() {
  const int32 number = options_.pass, shard = options_.shard;
  const std::pair<const char *, RecordFile *> tables[] = {
      {"alignments", &aligner_.alignments},
      {"graphs", &aligner_.graphs},
      {"transforms", &corpus_.speaker_transforms}};
  for (const auto &[name, table] : tables) {
    bool has_later = false;
    for (int32 earlier = number - 1; earlier > 0; --earlier) {
      const std::string path = options_.PassFile(name, earlier, shard);
      if (!std::filesystem::exists(path)) continue;
      if (std::exchange(has_later, true))
        std::filesystem::remove(path);
      else
        *table = RecordFile::Open(path);
    }
  }
  const GmmPass::Stats stats =
      Run(ReadKaldiObject<GmmPass>(options_.PassFile("pass", number)));
  for (const auto &[name, table] : tables)
    if (table->IsCreated()) table->Save(options_.PassFile(name, number, shard));
  std::visit(
      [&](const auto &sums) {
        if constexpr (!std::is_empty_v<std::decay_t<decltype(sums)>>)
          WriteKaldiObject(sums, options_.PassFile("stats", number, shard),
                           true);
      },
      stats);
}

}  // namespace cortado
}  // namespace kaldi
