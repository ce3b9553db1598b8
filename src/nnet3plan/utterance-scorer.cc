#include "nnet3plan/utterance-scorer.h"

#include "cudamatrix/device-matrix.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void UtteranceScorerOptions::Register(OptionsItf *options) {
  NnetChunkOptions::Register(options);
  IvectorTableOptions::Register(options);
}

namespace {

const UtteranceScorerOptions &Checked(const UtteranceScorerOptions &options) {
  options.Check();
  return options;
}

}  // namespace

UtteranceScorer::UtteranceScorer(const Stream &stream,
                                 MatmulPrecision precision, const Nnet &nnet,
                                 Span<const float> priors,
                                 const UtteranceScorerOptions &options)
    : stream_(stream),
      options_(options),
      forward_(stream, nnet,
               {"output",
                options.frame_subsampling_factor,
                precision,
                {priors.begin(), priors.end()}}),
      tables_(Checked(options), nnet) {}

bool UtteranceScorer::Score(const std::string &key, Matrix<float> *matrix) {
  const Matrix<float> *const ivectors = IvectorsOf(key, matrix->NumRows());
  if (ivectors != nullptr) *matrix = Outputs(key, *matrix, *ivectors);
  return ivectors != nullptr;
}

Matrix<float> UtteranceScorer::Outputs(const std::string &key,
                                       const Matrix<float> &features,
                                       const Matrix<float> &ivectors) {
  const int32 num_frames = features.NumRows();
  tables_.CheckInputs(key, features, ivectors);

  const int32 subsampling = options_.frame_subsampling_factor;
  const int32 num_outputs = options_.NumOutputs(num_frames);
  const int32 outputs_per_chunk =
      forward_.OutputsPerChunk(options_.frames_per_chunk);
  const DeviceMatrix device_features(stream_, features, "features"),
      device_ivectors(stream_, ivectors, "features");
  const DeviceMatrix outputs(stream_, num_outputs, forward_.OutputDim(),
                             "scores");
  // Neighbours of one shape are computed together.
  std::vector<NnetChunk> run;
  ExtraContext run_context;
  const auto compute_run = [&] {
    if (!run.empty())
      forward_.Compute(device_features, device_ivectors, run,
                       run[0].num_outputs, outputs, run_context);
    run.clear();
  };
  for (int32 first = 0; first < num_outputs; first += outputs_per_chunk) {
    const int32 count = std::min(outputs_per_chunk, num_outputs - first);
    const ExtraContext context =
        options_.ExtraContextOf(first == 0, first + count == num_outputs);
    if (count != outputs_per_chunk || context != run_context) compute_run();
    run_context = context;
    run.push_back(
        {0, num_frames, first * subsampling,
         tables_.RowAt(key, ivectors,
                       first * subsampling + (count - 1) * subsampling / 2),
         first, count});
  }
  compute_run();
  return ToHost(stream_, outputs);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
