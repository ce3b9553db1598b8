#include <cstdlib>

#include "nnet3train/chain-chunks.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Cuts utterances into examples for chain training. Without the normalisation
graph, the examples need nnet3-chain-normalize-egs.

Usage: nnet3-chain-get-egs [options] [<normalization-fst>] \
         <feats-rspecifier> <supervision-rspecifier> <egs-wspecifier>
 e.g.: nnet3-chain-get-egs --left-context=13 --right-context=13 \
         --num-frames=140,100,160 --frame-subsampling-factor=3 \
         normalization.fst scp:feats.scp ark:supervision.ark ark:cegs.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ChainChunkOptions options;
    int32 seed = 0;
    float scale = 1;
    std::string model_file, weights_table;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("srand", &seed, "Seed for the sizes and places of the chunks");
    po.Register("normalization-fst-scale", &scale,
                "Multiplies the costs of the normalisation graph");
    po.Register(
        "transition-model", &model_file,
        "Makes unconstrained examples, from supervision with transition ids");
    po.Register("deriv-weights-rspecifier", &weights_table,
                "Table of vectors that weight each output frame's derivative");
    const std::vector<std::string> arguments = po.Arguments(argc, argv, 3, 4);
    const std::string &feats_table = arguments[arguments.size() - 3];

    SequentialTableReader<GeneralMatrix> reader(feats_table);
    std::optional<FlatFst> normalization;
    if (arguments.size() == 4 && !arguments[0].empty())
      normalization = chain::ReadNormalizationFst(arguments[0], scale);
    std::optional<TransitionModel> model;
    if (!model_file.empty())
      model = ReadKaldiObject<TransitionModel>(model_file);
    const ChainChunker chunker(options, model ? &*model : nullptr,
                               normalization ? &*normalization : nullptr);
    RandomAccessTableReader<chain::Supervision> supervisions(
        arguments.end()[-2]);
    RandomAccessTableReader<Matrix<float>> ivectors(
        options.inputs.ivector_rspecifier);
    RandomAccessTableReader<Vector<float>> weights(weights_table);
    TableWriter<NnetChainExample> writer(arguments.back());
    std::srand(seed);
    Rng rng(seed);
    const auto cut = [&](const std::string &key, GeneralMatrix features) {
      if (!supervisions.HasKey(key) ||
          (weights.IsOpen() && !weights.HasKey(key))) {
        KALDI_WARN << "No "
                   << (supervisions.HasKey(key) ? "derivative weights"
                                                : "supervision")
                   << " for utterance " << key;
        return std::vector<ChunkTimeInfo>();
      }
      const ChainUtterance utterance{key, std::move(features),
                                     FindCopy(&ivectors, key),
                                     FindCopy(&weights, key)};
      const chain::Supervision &supervision = supervisions.Value(key);
      std::vector<ChunkTimeInfo> chunks = chunker.ChooseChunks(
          utterance, supervision.frames_per_sequence, &rng);
      for (const auto &[chunk_key, example] :
           chunker.Cut(utterance, supervision, chunks, &rng))
        writer.Write(chunk_key, example);
      return chunks;
    };
    ChunkTally tally;
    for (auto &entry : reader)
      WithEntryContext("Utterance", entry.first, feats_table, [&] {
        tally.Add(cut(entry.first, std::move(entry.second)));
      });
    writer.Close();
    return tally.Log();
  });
}
