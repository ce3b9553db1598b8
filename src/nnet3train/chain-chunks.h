// Cuts utterances into chain examples.

#pragma once

#include <optional>

#include "chain/make-supervision.h"
#include "nnet3train/chunk-inputs.h"
#include "nnet3train/nnet-chain-example.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct ChainChunkOptions {
  ExampleGenerationConfig chunks;
  ChunkInputOptions inputs;
  int32 supervision_length_tolerance = 1;
  bool long_key = false;

  void Register(OptionsItf *options);
};

struct ChainUtterance {
  std::string key;
  GeneralMatrix features;
  std::optional<Matrix<float>> ivectors;
  std::optional<Vector<float>> deriv_weights = {};  // by output frame

  const Matrix<float> *Ivectors() const {
    return ivectors ? &*ivectors : nullptr;
  }
};

// For a ChainUtterance's optional parts; `table` need not be open.
template <typename T>
std::optional<T> FindCopy(RandomAccessTableReader<T> *table,
                          const std::string &key) {
  return table->HasKey(key) ? std::optional(table->Value(key)) : std::nullopt;
}

using KeyedChainExamples =
    std::vector<std::pair<std::string, NnetChainExample>>;

class ChainChunker {
 public:
  // With a `model`, examples are unconstrained; with a `normalization`, they
  // are normalised. Either may be null, and must otherwise outlive this.
  ChainChunker(const ChainChunkOptions &options, const TransitionModel *model,
               const FlatFst *normalization);

  // Where to cut an utterance whose supervision has `num_outputs` frames. Warns
  // and returns none if it cannot be used. Not for several threads at once.
  std::vector<ChunkTimeInfo> ChooseChunks(const ChainUtterance &utterance,
                                          int32 num_outputs, Rng *rng) const;
  // Warns of chunks that normalisation leaves empty, and drops them.
  KeyedChainExamples Cut(const ChainUtterance &utterance,
                         const chain::Supervision &supervision,
                         const std::vector<ChunkTimeInfo> &chunks,
                         Rng *rng) const;
  // For flat-start training: the utterance as one example, from its training
  // graph. Needs the `model`. Warns and returns nothing if it cannot be used.
  std::optional<NnetChainExample> Whole(const ChainUtterance &utterance,
                                        FlatFst graph, Rng *rng) const;

 private:
  // Nothing if normalisation leaves no path.
  std::optional<NnetChainExample> ExampleOf(const ChainUtterance &utterance,
                                            const ChunkTimeInfo &chunk,
                                            chain::Supervision supervision,
                                            Rng *rng) const;

  const ChainChunkOptions options_;
  const UtteranceSplitter splitter_;
  const TransitionModel *const model_;
  const FlatFst *const normalization_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
