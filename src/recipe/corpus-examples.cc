#include "recipe/corpus-examples.h"

#include <cstdlib>

#include "lat/lattice-algorithms.h"
#include "lat/lattice-paths.h"
#include "lat/word-align-lattice.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// An utterance whose random choices are made, so that any thread can cut it.
struct PlannedUtterance {
  ChainUtterance inputs;
  FlatLattice lattice;
  std::vector<ChunkTimeInfo> chunks;
  uint64 seed;
};

class UtteranceCutter {
 public:
  UtteranceCutter(const CorpusExampleOptions &options,
                  const ChainExampleModels &models)
      : models_(models),
        supervision_(options.supervision),
        chunker_(options.chunking,
                 options.constrained ? nullptr : &models.of_chain,
                 &models.normalization),
        rng_(options.seed) {
    supervision_.frame_subsampling_factor =
        options.chunking.chunks.frame_subsampling_factor;
    supervision_.convert_to_pdfs = options.constrained;
  }

  // None if no chunk fits.
  std::optional<PlannedUtterance> Plan(ChainUtterance inputs,
                                       FlatLattice lattice) {
    const auto num_frames =
        static_cast<int32>(SummarizePath(BestPath(lattice)).alignment.size());
    std::vector<ChunkTimeInfo> chunks = chunker_.ChooseChunks(
        inputs,
        DivideRoundingUp(num_frames, supervision_.frame_subsampling_factor),
        &rng_);
    if (chunks.empty()) return std::nullopt;
    return PlannedUtterance{std::move(inputs), std::move(lattice),
                            std::move(chunks), rng_.Bits()};
  }

  KeyedChainExamples Cut(const PlannedUtterance &utterance) const {
    PhoneAlignOptions as_phones;
    as_phones.label_with_phones = true;
    FlatLattice phones;
    PhoneAlignLattice(utterance.lattice, models_.of_lattices, as_phones,
                      &phones);
    const std::optional<chain::Supervision> supervision =
        chain::MakeSupervision(supervision_, models_.tree, models_.of_chain,
                               std::move(phones));
    Rng rng(utterance.seed);
    if (supervision)
      return chunker_.Cut(utterance.inputs, *supervision, utterance.chunks,
                          &rng);
    KALDI_WARN << "No supervision for utterance " << utterance.inputs.key
               << ", which has too many phones for its frames.";
    return {};
  }

 private:
  const ChainExampleModels &models_;
  chain::SupervisionOptions supervision_;
  const ChainChunker chunker_;
  Rng rng_;
};

}  // namespace

void CorpusExampleOptions::Register(OptionsItf *options) {
  chunking.Register(options);
  supervision.RegisterTolerances(options);
  dealing.Register(options);
  RegisterNumThreads(options, &num_threads);
  options->Register("constrained", &constrained,
                    "Keep each phone near its time within a chunk");
  options->Register("srand", &seed, "Seed for the random choices");
  options->Register("held-out", &held_out_file,
                    "File that lists the utterances not to train on");
}

void MakeCorpusExamples(const CorpusExampleOptions &options,
                        const ChainExampleModels &models,
                        const std::string &lattice_rspecifier,
                        const std::string &feats_rspecifier,
                        const std::string &dir) {
  UtteranceCutter cutter(options, models);
  RandomAccessTableReader<GeneralMatrix> features(feats_rspecifier);
  RandomAccessTableReader<Matrix<float>> ivectors(
      options.chunking.inputs.ivector_rspecifier);
  RandomAccessTableReader<std::vector<std::string>> held_out(
      options.held_out_file.empty() ? "" : "ark:" + options.held_out_file);
  ExampleDealer dealer(options.dealing, dir, options.seed + 1);
  std::srand(options.seed);

  int64 num_read = 0, num_used = 0;
  const auto deal = [&](const KeyedChainExamples &examples, bool is_held_out) {
    num_used += examples.empty() ? 0 : 1;
    for (const ExampleDealer::Example &example : examples) {
      if (is_held_out)
        dealer.HoldOut(example);
      else
        dealer.Deal(example);
    }
  };
  OrderedTasks tasks(options.num_threads);
  for (auto &entry : ReadTable<FlatLattice>(lattice_rspecifier)) {
    const std::string &key = entry.first;
    ++num_read;
    TopSortAndTrim(&entry.second);
    if (!features.HasKey(key) || entry.second.Empty()) {
      KALDI_WARN << "Skipping utterance " << key
                 << ", which has no features or an empty lattice.";
      continue;
    }
    std::optional<PlannedUtterance> planned =
        cutter.Plan({key, features.Value(key),
                     ivectors.HasKey(key) ? std::optional(ivectors.Value(key))
                                          : std::nullopt},
                    std::move(entry.second));
    if (!planned) continue;
    tasks.Run([&, utterance = std::move(*planned),
               is_held_out = held_out.HasKey(key)] {
      KeyedChainExamples examples =
          WithEntryContext("Lattice", utterance.inputs.key, lattice_rspecifier,
                           [&] { return cutter.Cut(utterance); });
      return [&deal, is_held_out, examples = std::move(examples)] {
        deal(examples, is_held_out);
      };
    });
  }
  tasks.Finish();
  const int64 num_chunks = dealer.Close();
  KALDI_LOG << "Used " << num_used << " of " << num_read << " utterances, for "
            << num_chunks << " training chunks.";
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
