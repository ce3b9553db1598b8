#include "online2/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

namespace {

void CheckFit(const RecognizerModels &models,
              const std::string &model_rxfilename) {
  const auto &[features, transitions, acoustic] = models;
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

}  // namespace

RecognizerModels::RecognizerModels(
    const OnlineNnet2FeaturePipelineConfig &config,
    const std::string &model_rxfilename)
    : RecognizerModels(OnlineNnet2FeaturePipelineInfo(config),
                       model_rxfilename) {}

RecognizerModels::RecognizerModels(OnlineNnet2FeaturePipelineInfo info,
                                   const std::string &model_rxfilename)
    : features(std::move(info)) {
  nnet3::ReadAcousticModel(model_rxfilename, &transitions, &acoustic);
  CheckFit(*this, model_rxfilename);
}

RecognizerModels::RecognizerModels(OnlineNnet2FeaturePipelineInfo info,
                                   TransitionModel transition_model,
                                   nnet3::AmNnetSimple am_nnet)
    : features(std::move(info)),
      transitions(std::move(transition_model)),
      acoustic(std::move(am_nnet)) {
  CheckFit(*this, "The acoustic model");
}

RecognizerModels::RecognizerModels(const std::string &model_rxfilename) {
  nnet3::ReadAcousticModel(model_rxfilename, &transitions, &acoustic);
  nnet3::CheckNumPdfs(transitions, acoustic, model_rxfilename);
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
