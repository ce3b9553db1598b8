#include "recognizer/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

RecognizerModels::RecognizerModels(
    const OnlineNnet2FeaturePipelineConfig &config,
    const std::string &model_rxfilename)
    : features(config) {
  nnet3::ReadAcousticModel(model_rxfilename, &transitions, &acoustic);
  nnet3::CheckNumPdfs(transitions, acoustic, model_rxfilename);
  if (acoustic.InputDim() != features.FeatureDim())
    KALDI_ERR << model_rxfilename << " takes features of dimension "
              << acoustic.InputDim() << " but the configuration gives "
              << features.FeatureDim()
              << "; pass the model's online.conf with --config.";
  if (std::max(acoustic.IvectorDim(), 0) != features.IvectorDim())
    KALDI_ERR << model_rxfilename << " takes i-vectors of dimension "
              << std::max(acoustic.IvectorDim(), 0)
              << " but --ivector-extraction-config gives "
              << features.IvectorDim()
              << "; pass the model's online.conf with --config.";
}

nnet3::NnetForwardOptions RecognizerModels::ForwardOptions(
    int32 frame_subsampling_factor, MatmulPrecision precision) const {
  const Span<const float> priors = acoustic.Priors();
  return {"output",
          frame_subsampling_factor,
          precision,
          {priors.begin(), priors.end()}};
}

}  // namespace cortado
}  // namespace kaldi
