#include "nnet3am/chain-defaults.h"

#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

struct Flag {
  const char *name, *usual_value;
};
constexpr Flag kScale{"acoustic-scale", "1.0"};
constexpr Flag kSubsampling{"frame-subsampling-factor",
                            "3, or the factor that it was trained with"};

void Warn(const Flag &flag, const std::string &model_name) {
  KALDI_WARN << model_name << " is a chain model, and the default of --"
             << flag.name << " will multiply its errors; give --" << flag.name
             << "=" << flag.usual_value << ".";
}

}  // namespace

bool IsChainModel(const AmNnetSimple &model) {
  const Nnet &nnet = model.GetNnet();
  for (const int32 source :
       nnet.GetNode(nnet.GetNodeIndex("output")).Sources()) {
    const NetworkNode &node = nnet.GetNode(source);
    if (node.kind == NetworkNode::kComponent &&
        EndsWith(nnet.GetComponent(node.component)->Type(), "SoftmaxComponent"))
      return false;
  }
  return model.Priors().Dim() == 0;
}

void WarnOfChainDefaults(const ParseOptions &options, const AmNnetSimple &model,
                         const std::string &model_name) {
  if (!IsChainModel(model)) return;
  for (const Flag &flag : {kScale, kSubsampling})
    if (!options.WasGiven(flag.name)) Warn(flag, model_name);
}

void WarnOfChainDefaults(float acoustic_scale, int32 frame_subsampling_factor,
                         const AmNnetSimple &model) {
  constexpr float kDefaultScale = 0.1f;
  if (!IsChainModel(model)) return;
  if (acoustic_scale == kDefaultScale) Warn(kScale, "This");
  if (frame_subsampling_factor == 1) Warn(kSubsampling, "This");
}

void WarnOfChainDefaults(const ParseOptions &options,
                         const TransitionModel &model,
                         const std::string &model_name) {
  if (!model.GetTopo().IsHmm() && !options.WasGiven(kScale.name))
    Warn(kScale, model_name);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
