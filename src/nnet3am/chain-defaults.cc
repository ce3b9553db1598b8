#include "nnet3am/chain-defaults.h"

#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

void WarnUnlessGiven(const ParseOptions &options, const std::string &flag,
                     const char *usual_value, const std::string &model_name) {
  if (!options.WasGiven(flag))
    KALDI_WARN << model_name << " is a chain model, and the default of --"
               << flag << " will multiply its errors; give --" << flag << "="
               << usual_value << ".";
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
  WarnUnlessGiven(options, "acoustic-scale", "1.0", model_name);
  WarnUnlessGiven(options, "frame-subsampling-factor",
                  "3, or the factor that it was trained with", model_name);
}

void WarnOfChainDefaults(const ParseOptions &options,
                         const TransitionModel &model,
                         const std::string &model_name) {
  if (!model.GetTopo().IsHmm())
    WarnUnlessGiven(options, "acoustic-scale", "1.0", model_name);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
