#include "testing/small-recognizer.h"

#include "feat/feature-computer.h"
#include "testing/front-end-samples.h"
#include "testing/lattice-samples.h"
#include "testing/nnet-text.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kNumPhones = 6;

}  // namespace

OnlineNnet2FeaturePipelineInfo SmallFeatures() {
  MfccOptions options;
  options.frame_opts.samp_freq = kSmallSampleRate;
  options.mel_opts.num_bins = options.num_ceps = 9;
  OnlineNnet2FeaturePipelineInfo info;
  info.features = FeatureSpec(options);
  Rng rng(2);
  const Matrix<float> sample = ComputeFeatures(info.features, kSmallSampleRate,
                                               RandomAudio(20000, &rng));
  info.use_ivectors = true;
  info.ivector_extractor_info = RandomIvectorInfo(sample, 45, 37, &rng);
  info.ivector_extractor_info.num_cg_iters = 200;
  info.global_cmvn_stats = info.ivector_extractor_info.global_cmvn_stats;
  return info;
}

RecognizerModels SmallModels(OnlineNnet2FeaturePipelineInfo features) {
  features.use_cmvn = features.cmvn_opts.normalize_variance = true;
  return {std::move(features), ChainTransitionModel(kNumPhones),
          nnet3::AmNnetSimple(nnet3::NnetFromConfig(R"(
input-node name=input dim=9
input-node name=ivector dim=37
component name=speaker type=NormalizeComponent dim=37 target-rms=0.3
component name=a type=AffineComponent input-dim=55 output-dim=16 param-stddev=0.3 bias-stddev=0
component name=r type=AffineComponent input-dim=32 output-dim=16 param-stddev=0.25 bias-stddev=0
component name=tanh type=TanhComponent dim=16
component name=b type=TdnnComponent input-dim=16 output-dim=12 time-offsets=-3,0,6 param-stddev=0.3 bias-stddev=0
component-node name=speaker component=speaker input=ReplaceIndex(ivector,t,0)
component-node name=a component=a input=Append(Offset(input,-1), Offset(input,2), speaker)
component-node name=r component=r input=Append(a, IfDefined(Offset(tanh,-3)))
component-node name=tanh component=tanh input=r
component-node name=b component=b input=tanh
output-node name=output input=b
)"))};
}

// State p is within phone p, and state 0 between phones.
FlatFst PhoneLoop() {
  FlatFst graph;
  graph.start = graph.AddState(0);
  for (int32 phone = 1; phone <= kNumPhones; ++phone)
    graph.AddArcToLastState({2 * phone, phone > 1 ? phone : 0, 0.25f, phone});
  for (int32 phone = 1; phone <= kNumPhones; ++phone) {
    graph.AddState();
    graph.AddArcToLastState({2 * phone - 1, 0, 0.5f, phone});
    graph.AddArcToLastState({0, 0, 0.5f, 0});
  }
  return graph;
}

}  // namespace cortado
}  // namespace kaldi
