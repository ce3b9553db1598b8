#include <cstdlib>

#include "lat/lattice-algorithms.h"
#include "lat/lattice-paths.h"
#include "lat/word-align-lattice.h"
#include "nnet3train/chain-chunks.h"
#include "util/archive-set.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Makes all the examples of chain training from the lattices of forced alignment,
on many threads. It deals the chunks at random to cegs.N.ark, and samples
train_diagnostic.cegs and combine.cegs from them. Those of the held-out
utterances go to valid_diagnostic.cegs.

Usage: nnet3-chain-make-egs [options] <lattice-model> <lattice-rspecifier> \
         <tree> <model> <normalization-fst> <feats-rspecifier> <egs-dir>
 e.g.: nnet3-chain-make-egs --num-threads=8 --held-out=valid_uttlist \
         --left-context=13 --right-context=13 --num-frames=140,100,160 \
         --frame-subsampling-factor=3 lats/final.mdl ark:lat.ark tree \
         0.trans_mdl normalization.fst scp:feats.scp egs
)";

// A uniform sample of what it is given.
class Sample {
 public:
  Sample(std::string file, int32 capacity)
      : file_(std::move(file)), capacity_(std::max(capacity, 1)) {}

  void Add(const KeyedChainExamples::value_type &example, Rng *rng) {
    if (++num_seen_ <= capacity_)
      kept_.push_back(example);
    else if (const uint64 slot = rng->Bits() % num_seen_; slot < capacity_)
      kept_[slot] = example;
  }

  void Write(bool may_be_empty) const {
    if (kept_.empty() && !may_be_empty)
      KALDI_ERR << "No chunk is left for " << file_
                << "; add a smaller size to --num-frames, or hold out other "
                   "utterances.";
    TableWriter<NnetChainExample> writer("ark:" + file_);
    for (const auto &[key, example] : kept_) writer.Write(key, example);
    writer.Close();
  }

 private:
  const std::string file_;
  const uint64 capacity_;
  uint64 num_seen_ = 0;
  KeyedChainExamples kept_;
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ChainChunkOptions options;
    chain::SupervisionOptions supervision_options;
    bool constrained = true, allows_empty_samples = false;
    int32 num_threads = 1, seed = 0, num_archives = 1, num_diagnostic = 400,
          num_combine = 1000;
    std::string held_out_table;
    ParseOptions po(kUsage);
    options.Register(&po);
    supervision_options.RegisterTolerances(&po);
    RegisterNumThreads(&po, &num_threads);
    po.Register("constrained", &constrained,
                "Keep each phone near its time within a chunk");
    po.Register("srand", &seed, "Seed for the random choices");
    po.Register("num-archives", &num_archives,
                "Archives to deal the chunks to");
    po.Register("num-egs-diagnostic", &num_diagnostic,
                "Most chunks in each diagnostic sample");
    po.Register("num-egs-combine", &num_combine,
                "Most chunks in the sample for combination");
    po.Register("allow-empty-samples", &allows_empty_samples,
                "For a shard, whose samples are joined with others");
    po.Register("held-out", &held_out_table,
                "File that lists the utterances not to train on");
    const auto arguments = po.Positional<7>(argc, argv);
    const std::string &lattices = arguments[1], &dir = arguments[6];
    if (num_archives < 1) KALDI_ERR << "--num-archives must be positive.";
    supervision_options.frame_subsampling_factor =
        options.chunks.frame_subsampling_factor;
    supervision_options.convert_to_pdfs = constrained;

    const auto lattice_model = ReadKaldiObject<TransitionModel>(arguments[0]);
    const auto tree = ReadKaldiObject<ContextDependency>(arguments[2]);
    const auto model = ReadKaldiObject<TransitionModel>(arguments[3]);
    const FlatFst normalization = chain::ReadNormalizationFst(arguments[4], 1);
    const ChainChunker chunker(options, constrained ? nullptr : &model,
                               &normalization);
    RandomAccessTableReader<GeneralMatrix> features(arguments[5]);
    RandomAccessTableReader<Matrix<float>> ivectors(
        options.inputs.ivector_rspecifier);
    RandomAccessTableReader<std::vector<std::string>> held_out(
        held_out_table.empty() ? "" : "ark:" + held_out_table);
    std::vector<std::string> paths(num_archives);
    for (int32 i = 0; i < num_archives; ++i)
      paths[i] = dir + "/cegs." + std::to_string(i + 1) + ".ark";
    ArchiveSet archives(std::move(paths));
    Sample valid(dir + "/valid_diagnostic.cegs", num_diagnostic),
        train(dir + "/train_diagnostic.cegs", num_diagnostic),
        combine(dir + "/combine.cegs", num_combine);

    std::srand(seed);
    Rng cutting(seed), dealing(seed + 1);
    int64 num_read = 0, num_used = 0, num_chunks = 0;
    std::vector<int32>
        deck;  // each archive comes up once before any does again
    const auto deal = [&](const KeyedChainExamples::value_type &example) {
      if (deck.empty()) {
        for (int32 i = 0; i < num_archives; ++i) deck.push_back(i);
        dealing.Shuffle(&deck);
      }
      archives.Write(deck.back(), example.first, example.second);
      deck.pop_back();
      train.Add(example, &dealing);
      combine.Add(example, &dealing);
      ++num_chunks;
    };
    const auto cut = [&](const ChainUtterance &utterance, FlatLattice lattice,
                         const std::vector<ChunkTimeInfo> &chunks, Rng rng) {
      PhoneAlignLattice(lattice, lattice_model, {true, true}, &lattice);
      const std::optional<chain::Supervision> supervision =
          chain::MakeSupervision(supervision_options, tree, model,
                                 std::move(lattice));
      if (supervision)
        return chunker.Cut(utterance, *supervision, chunks, &rng);
      KALDI_WARN << "No supervision for utterance " << utterance.key
                 << ", which has too many phones for its frames.";
      return KeyedChainExamples();
    };
    OrderedTasks tasks(num_threads);
    for (auto &entry : ReadTable<FlatLattice>(lattices)) {
      const std::string &key = entry.first;
      ++num_read;
      TopSortAndTrim(&entry.second);
      if (!features.HasKey(key) || entry.second.Empty()) {
        KALDI_WARN << "Skipping utterance " << key
                   << ", which has no features or an empty lattice.";
        continue;
      }
      ChainUtterance utterance{key, features.Value(key),
                               ivectors.HasKey(key)
                                   ? std::optional(ivectors.Value(key))
                                   : std::nullopt};
      const auto num_frames = static_cast<int32>(
          SummarizePath(BestPath(entry.second)).alignment.size());
      std::vector<ChunkTimeInfo> chunks = chunker.ChooseChunks(
          utterance,
          DivideRoundingUp(num_frames, options.chunks.frame_subsampling_factor),
          &cutting);
      if (chunks.empty()) continue;
      tasks.Run([&, utterance = std::move(utterance),
                 lattice = std::move(entry.second), chunks = std::move(chunks),
                 rng = Rng(cutting.Bits()),
                 is_held_out = held_out.HasKey(key)] {
        return [&, is_held_out,
                examples = WithEntryContext(
                    "Lattice", utterance.key, lattices,
                    [&] { return cut(utterance, lattice, chunks, rng); })] {
          num_used += examples.empty() ? 0 : 1;
          for (const auto &example : examples) {
            if (is_held_out)
              valid.Add(example, &dealing);
            else
              deal(example);
          }
        };
      });
    }
    tasks.Finish();
    archives.Close();
    for (const Sample *sample : {&train, &combine, &valid})
      sample->Write(allows_empty_samples);
    KALDI_LOG << "Used " << num_used << " of " << num_read
              << " utterances, for " << num_chunks << " training chunks.";
    return 0;
  });
}
