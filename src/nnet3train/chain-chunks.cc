#include "nnet3train/chain-chunks.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void ChainChunkOptions::Register(OptionsItf *options) {
  chunks.Register(options);
  inputs.Register(options);
  options->Register("supervision-length-tolerance",
                    &supervision_length_tolerance,
                    "Most output frames by which the features and the "
                    "supervision may differ");
  options->Register(
      "long-key", &long_key,
      "Put the chunk's size and context in its key too, as chain2 needs");
}

ChainChunker::ChainChunker(const ChainChunkOptions &options,
                           const TransitionModel *model,
                           const FlatFst *normalization)
    : options_(options),
      splitter_(options.chunks),
      model_(model),
      normalization_(normalization) {}

std::vector<ChunkTimeInfo> ChainChunker::ChooseChunks(
    const ChainUtterance &utterance, int32 num_outputs, Rng *rng) const {
  const int32 num_frames = utterance.features.NumRows(),
              factor = options_.chunks.frame_subsampling_factor;
  const auto differs = [&](int32 length) {
    return std::abs(length - num_outputs) >
           options_.supervision_length_tolerance;
  };
  const char *problem =
      options_.inputs.ProblemOf(num_frames, utterance.Ivectors());
  if (differs(DivideRoundingUp(num_frames, factor)))
    problem =
        "its supervision and its features differ in length; check "
        "--frame-subsampling-factor";
  if (utterance.deriv_weights && differs(utterance.deriv_weights->Dim()))
    problem = "its derivative weights have another length";
  std::vector<ChunkTimeInfo> chunks;
  if (problem == nullptr)
    chunks = splitter_.Split(std::min(num_frames, num_outputs * factor), rng);
  if (chunks.empty())
    WarnOfUnusedUtterance(
        utterance.key,
        problem != nullptr ? problem : "it is shorter than --num-frames");
  return chunks;
}

std::optional<NnetChainExample> ChainChunker::ExampleOf(
    const ChainUtterance &utterance, const ChunkTimeInfo &chunk,
    chain::Supervision supervision, Rng *rng) const {
  if (normalization_ != nullptr &&
      !chain::Normalize(*normalization_, &supervision)) {
    KALDI_WARN << "Dropping chunk " << utterance.key << '-' << chunk.first_frame
               << ", since the denominator graph has none of its paths.";
    return std::nullopt;
  }
  const int32 factor = options_.chunks.frame_subsampling_factor;
  const int32 first = chunk.first_frame / factor;
  NnetChainSupervision output{
      "output",
      {},
      std::move(supervision),
      Vector<float>(Span<const float>(chunk.output_weights))};
  for (int32 i = 0; i < chunk.num_frames / factor; ++i) {
    output.indexes.push_back({0, i * factor, 0});
    if (const auto &weights = utterance.deriv_weights)
      output.deriv_weights(i) *=
          first + i < weights->Dim() ? (*weights)(first + i) : 0;
  }
  return NnetChainExample{ChunkInputs(options_.inputs, utterance.features,
                                      utterance.Ivectors(), chunk, rng),
                          {std::move(output)}};
}

KeyedChainExamples ChainChunker::Cut(const ChainUtterance &utterance,
                                     const chain::Supervision &supervision,
                                     const std::vector<ChunkTimeInfo> &chunks,
                                     Rng *rng) const {
  const int32 factor = options_.chunks.frame_subsampling_factor;
  const chain::SupervisionSplitter splitter(supervision);
  KeyedChainExamples examples;
  for (const ChunkTimeInfo &chunk : chunks) {
    chain::Supervision part =
        splitter.Chunk(chunk.first_frame / factor, chunk.num_frames / factor);
    if (model_ != nullptr) chain::MakeUnconstrained(*model_, rng, &part);
    std::string key = utterance.key + '-' + std::to_string(chunk.first_frame);
    if (options_.long_key) {
      for (const int32 size :
           {chunk.left_context, chunk.num_frames, chunk.right_context})
        key += '-' + std::to_string(size);
      key += "-v1";
    }
    if (auto example = ExampleOf(utterance, chunk, std::move(part), rng))
      examples.emplace_back(key, std::move(*example));
  }
  return examples;
}

std::optional<NnetChainExample> ChainChunker::Whole(
    const ChainUtterance &utterance, FlatFst graph, Rng *rng) const {
  const int32 num_frames = utterance.features.NumRows();
  const char *problem = num_frames == 0 ? "it has no features"
                                        : options_.inputs.ProblemOf(
                                              num_frames, utterance.Ivectors());
  if (problem == nullptr) {
    const ChunkTimeInfo chunk = splitter_.Whole(num_frames);
    if (auto supervision = chain::MakeFlatStartSupervision(
            *model_, std::move(graph),
            static_cast<int32>(chunk.output_weights.size())))
      return ExampleOf(utterance, chunk, std::move(*supervision), rng);
    problem = "it has too few frames for its transcript";
  }
  WarnOfUnusedUtterance(utterance.key, problem);
  return std::nullopt;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
