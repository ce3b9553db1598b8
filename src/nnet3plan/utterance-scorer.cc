#include "nnet3plan/utterance-scorer.h"

#include "cudamatrix/device-matrix.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void UtteranceScorerOptions::Register(OptionsItf *options) {
  NnetChunkOptions::Register(options);
  options->Register("ivectors", &ivector_rspecifier,
                    "Table of one i-vector for each utterance, or with "
                    "--utt2spk each speaker");
  options->Register("utt2spk", &utt2spk_rspecifier,
                    "Table of each utterance's speaker, for --ivectors");
  options->Register("online-ivectors", &online_ivector_rspecifier,
                    "Table of matrices from ivector-extract-online2");
  options->Register("online-ivector-period", &online_ivector_period,
                    "Frames for each row of --online-ivectors");
}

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
                {priors.begin(), priors.end()}}) {
  options.Check();
  const bool whole = !options.ivector_rspecifier.empty(),
             online = !options.online_ivector_rspecifier.empty();
  if (whole && online)
    KALDI_ERR << "Give --ivectors or --online-ivectors, not both.";
  if (online && options.online_ivector_period < 1)
    KALDI_ERR << "--online-ivectors needs --online-ivector-period; recipes "
                 "keep it in the file ivector_period.";
  const bool given = whole || online;
  if (given != (forward_.IvectorDim() > 0))
    KALDI_ERR << (given ? "The network takes no i-vectors; remove"
                        : "The network needs i-vectors; give")
              << " --online-ivectors or --ivectors.";
}

const Matrix<float> *UtteranceScorer::FindIvectors(const std::string &key) {
  if (!tables_)
    tables_ = {RandomAccessTableReader<Vector<float>>(
                   options_.ivector_rspecifier, options_.utt2spk_rspecifier),
               RandomAccessTableReader<Matrix<float>>(
                   options_.online_ivector_rspecifier)};
  if (tables_->online.IsOpen())
    return tables_->online.HasKey(key) ? &tables_->online.Value(key) : nullptr;
  if (tables_->whole.IsOpen()) {
    if (!tables_->whole.HasKey(key)) return nullptr;
    const Vector<float> &ivector = tables_->whole.Value(key);
    whole_ivector_ = Matrix<float>(
        MatrixView<const float>(ivector.Data(), 1, ivector.Dim()));
  }
  return &whole_ivector_;
}

void UtteranceScorer::CheckInputs(const std::string &key,
                                  const Matrix<float> &features,
                                  const Matrix<float> &ivectors) const {
  if (features.NumCols() != forward_.InputDim())
    KALDI_ERR << "The features of " << key << " have dimension "
              << features.NumCols() << " but the network takes "
              << forward_.InputDim() << "; compute them as in training.";
  if (ivectors.NumCols() != forward_.IvectorDim())
    KALDI_ERR << "The i-vectors of " << key << " have dimension "
              << ivectors.NumCols() << " but the network takes "
              << forward_.IvectorDim()
              << "; use the extractor that it was trained with.";
  if (!AllFinite(features.Elements()) || !AllFinite(ivectors.Elements()))
    KALDI_ERR << "The features or i-vectors of " << key
              << " hold an infinity or NaN; compute them again.";
}

const Matrix<float> *UtteranceScorer::IvectorsOf(const std::string &key,
                                                 int32 num_frames) {
  const Matrix<float> *const ivectors = FindIvectors(key);
  if (num_frames > 0 && ivectors != nullptr) return ivectors;
  KALDI_WARN << (num_frames == 0 ? "Zero-length utterance: "
                                 : "No iVector available for utterance ")
             << key;
  return nullptr;
}

bool UtteranceScorer::Score(const std::string &key, Matrix<float> *matrix) {
  const Matrix<float> *const ivectors = IvectorsOf(key, matrix->NumRows());
  if (ivectors != nullptr) *matrix = Outputs(key, *matrix, *ivectors);
  return ivectors != nullptr;
}

Matrix<float> UtteranceScorer::Outputs(const std::string &key,
                                       const Matrix<float> &features,
                                       const Matrix<float> &ivectors) {
  const int32 num_frames = features.NumRows();
  CheckInputs(key, features, ivectors);
  const auto ivector_row = [&](int32 frame) {
    constexpr int32 kMostFramesUncovered = 50;
    if (options_.online_ivector_rspecifier.empty()) return 0;
    const int32 row = frame / options_.online_ivector_period,
                last = ivectors.NumRows() - 1;
    if ((row - last) * options_.online_ivector_period > kMostFramesUncovered)
      KALDI_ERR << "The " << ivectors.NumRows() << " i-vectors of " << key
                << " do not cover its " << num_frames
                << " frames; check --online-ivector-period.";
    return std::min(row, last);
  };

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
         ivector_row(first * subsampling + (count - 1) * subsampling / 2),
         first, count});
  }
  compute_run();
  return ToHost(stream_, outputs);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
