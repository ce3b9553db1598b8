#include "nnet3train/frame-chunks.h"

#include "util/entry-context.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void FrameChunkOptions::Register(OptionsItf *options) {
  chunks.Register(options);
  inputs.Register(options);
  options->Register(
      "targets-length-tolerance", &targets_length_tolerance,
      "Most output frames by which the features and the targets may differ");
}

int WriteFrameExamples(const FrameChunkOptions &options,
                       const std::string &feats_rspecifier,
                       const FrameTargetSource &targets,
                       const std::string &wspecifier) {
  SequentialTableReader<GeneralMatrix> reader(feats_rspecifier);
  const UtteranceSplitter splitter(options.chunks);
  const int32 factor = options.chunks.frame_subsampling_factor;
  RandomAccessTableReader<Matrix<float>> all_ivectors(
      options.inputs.ivector_rspecifier);
  TableWriter<NnetExample> writer(wspecifier);
  Rng rng;
  const auto cut = [&](const std::string &key, const GeneralMatrix &features) {
    const Matrix<float> *ivectors =
        all_ivectors.HasKey(key) ? &all_ivectors.Value(key) : nullptr;
    const int32 length = targets.length(key);
    std::vector<ChunkTimeInfo> chunks =
        splitter.Split(features.NumRows(), &rng);
    const char *problem =
        options.inputs.ProblemOf(features.NumRows(), ivectors);
    if (std::abs(DivideRoundingUp(features.NumRows(), factor) - length) >
        options.targets_length_tolerance)
      problem = "its targets and its features differ in length";
    if (length == 0) problem = "it has no targets";
    if (chunks.empty()) problem = "it is shorter than --num-frames";
    if (problem != nullptr) {
      WarnOfUnusedUtterance(key, problem);
      chunks.clear();
    }
    for (const ChunkTimeInfo &chunk : chunks) {
      NnetExample example{
          ChunkInputs(options.inputs, features, ivectors, chunk, &rng)};
      example.io.emplace_back(
          "output", 0,
          targets.rows(key, chunk.first_frame / factor, chunk.output_weights),
          factor);
      writer.Write(key + '-' + std::to_string(chunk.first_frame), example);
    }
    return chunks;
  };
  ChunkTally tally;
  for (const auto &entry : reader)
    WithEntryContext("Utterance", entry.first, feats_rspecifier,
                     [&] { tally.Add(cut(entry.first, entry.second)); });
  writer.Close();
  return tally.Log();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
