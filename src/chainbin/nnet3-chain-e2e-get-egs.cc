#include "nnet3train/chain-chunks.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Makes examples for flat-start chain training, which needs no alignments. Each is
a whole utterance, whose length must be within 4 frames of one of --num-frames.
Without the normalisation graph, they need nnet3-chain-normalize-egs.

Usage: nnet3-chain-e2e-get-egs [options] [<normalization-fst>] \
         <feats-rspecifier> <graphs-rspecifier> <model> <egs-wspecifier>
 e.g.: nnet3-chain-e2e-get-egs --left-context=13 --right-context=13 \
         --num-frames=150,180,210 --frame-subsampling-factor=3 \
         normalization.fst scp:feats.scp ark:graphs.fsts 0.mdl ark:cegs.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ChainChunkOptions options;
    int32 seed = 0;
    ParseOptions po(kUsage);
    options.chunks.Register(&po);
    options.inputs.Register(&po);
    po.Register("srand", &seed, "Seed for the choice of i-vectors");
    const std::vector<std::string> arguments = po.Arguments(argc, argv, 4, 5);
    const std::string &graphs_table = arguments.end()[-3];

    std::optional<FlatFst> normalization;
    if (arguments.size() == 5)
      normalization = chain::ReadNormalizationFst(arguments[0], 1);
    const auto model = ReadKaldiObject<TransitionModel>(arguments.end()[-2]);
    const ChainChunker chunker(options, &model,
                               normalization ? &*normalization : nullptr);
    RandomAccessTableReader<GeneralMatrix> features(arguments.end()[-4]);
    RandomAccessTableReader<Matrix<float>> ivectors(
        options.inputs.ivector_rspecifier);
    SequentialTableReader<FlatFst> graphs(graphs_table);
    TableWriter<NnetChainExample> writer(arguments.back());
    Rng rng(seed);
    int64 num_read = 0;
    for (auto &entry : graphs) {
      const std::string &key = entry.first;
      WithEntryContext("Utterance", key, graphs_table, [&] {
        const ChainUtterance utterance{
            key, FindCopy(&features, key).value_or(GeneralMatrix()),
            FindCopy(&ivectors, key)};
        if (const auto example =
                chunker.Whole(utterance, std::move(entry.second), &rng))
          writer.Write(key, *example);
      });
      ++num_read;
    }
    // A job may have held-out utterances alone, so none is no failure.
    KALDI_LOG << "Made examples of " << writer.Close() << " of " << num_read
              << " utterances.";
    return 0;
  });
}
