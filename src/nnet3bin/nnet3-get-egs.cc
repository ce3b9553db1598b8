#include <algorithm>

#include "hmm/posterior.h"
#include "nnet3train/chunk-inputs.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Cuts utterances into examples for frame-level training.

Usage: nnet3-get-egs [options] <feats-rspecifier> \
         <pdf-posteriors-rspecifier> <egs-wspecifier>
 e.g.: nnet3-get-egs --num-pdfs=2088 --left-context=12 --right-context=9 \
         --num-frames=8 scp:feats.scp ark:pdf_post.ark ark:egs.ark
)";

struct Options {
  ExampleGenerationConfig chunks;
  ChunkInputOptions inputs;
  int32 num_pdfs = -1;
  int32 targets_length_tolerance = 2;

  void Register(OptionsItf *options) {
    chunks.Register(options);
    options->Register("num-pdfs", &num_pdfs, "The number of pdfs; required");
    inputs.Register(options);
    options->Register("targets-length-tolerance", &targets_length_tolerance,
                      "Most output frames by which the features and the "
                      "posteriors may differ");
  }
};

struct Utterance {
  const GeneralMatrix &features;
  const Posterior *targets;
  const Matrix<float> *ivectors;
};

// Null if the utterance is usable.
const char *ProblemOf(const Options &options, const Utterance &utterance) {
  const int32 num_frames = utterance.features.NumRows();
  if (utterance.targets == nullptr) return "it has no posteriors";
  const int32 num_outputs =
      DivideRoundingUp(num_frames, options.chunks.frame_subsampling_factor);
  if (std::abs(num_outputs - static_cast<int32>(utterance.targets->size())) >
      options.targets_length_tolerance)
    return "its posteriors and its features differ in length";
  return options.inputs.ProblemOf(num_frames, utterance.ivectors);
}

NnetExample MakeExample(const Options &options, const Utterance &utterance,
                        const ChunkTimeInfo &chunk, Rng *rng) {
  NnetExample example{ChunkInputs(options.inputs, utterance.features,
                                  utterance.ivectors, chunk, rng)};
  const int32 factor = options.chunks.frame_subsampling_factor;
  SparseMatrix targets(options.num_pdfs);
  size_t frame = chunk.first_frame / factor;
  for (const float weight : chunk.output_weights) {
    std::vector<SparseMatrix::Element> row;
    if (frame < utterance.targets->size()) row = (*utterance.targets)[frame++];
    for (SparseMatrix::Element &element : row) element.second *= weight;
    targets.AppendRow(row);
  }
  example.io.emplace_back("output", 0, std::move(targets), factor);

  return example;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Options options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [feats_table, targets_table, to] = po.Positional<3>(argc, argv);
    SequentialTableReader<GeneralMatrix> reader(feats_table);
    if (options.num_pdfs < 1)
      KALDI_ERR << "Give the number of pdfs with --num-pdfs.";

    const UtteranceSplitter splitter(options.chunks);
    RandomAccessTableReader<Posterior> targets(targets_table);
    RandomAccessTableReader<Matrix<float>> ivectors(
        options.inputs.ivector_rspecifier);
    TableWriter<NnetExample> writer(to);
    Rng rng;
    ChunkTally tally;
    for (const auto &[key, features] : reader) {
      const Utterance utterance{
          features, targets.HasKey(key) ? &targets.Value(key) : nullptr,
          ivectors.HasKey(key) ? &ivectors.Value(key) : nullptr};
      const std::vector<ChunkTimeInfo> chunks =
          splitter.Split(features.NumRows(), &rng);
      if (const char *problem = chunks.empty()
                                    ? "it is shorter than --num-frames"
                                    : ProblemOf(options, utterance)) {
        WarnOfUnusedUtterance(key, problem);
        tally.Add({});
        continue;
      }
      try {
        for (const ChunkTimeInfo &chunk : chunks)
          writer.Write(key + '-' + std::to_string(chunk.first_frame),
                       MakeExample(options, utterance, chunk, &rng));
      } catch (const KaldiFatalError &) {
        RethrowWithContext("Utterance " + key);
      }
      tally.Add(chunks);
    }
    writer.Close();
    return tally.Log();
  });
}
