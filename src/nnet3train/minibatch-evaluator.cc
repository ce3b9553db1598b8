#include "nnet3train/minibatch-evaluator.h"

#include <fstream>

#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kObjectiveOwner = "objective";

}  // namespace

ChainSetup ReadChainSetup(const chain::ChainTrainingOptions &options,
                          const std::string &den_fst_rxfilename,
                          const Nnet &nnet, const std::string &nnet_name) {
  options.Check();
  const int32 num_pdfs = nnet.OutputDim("output");
  if (num_pdfs < 0)
    KALDI_ERR
        << "The network " << nnet_name
        << " has no output named 'output'; nnet3-copy --edits renames nodes.";
  try {
    return {options, chain::ReadDenominatorGraph(den_fst_rxfilename, num_pdfs)};
  } catch (const KaldiFatalError &) {
    RethrowWithContext("The denominator graph for " + nnet_name);
  }
}

ChainSetup ReadChainSetupByLanguage(const chain::ChainTrainingOptions &options,
                                    const std::string &folder, const Nnet &nnet,
                                    const std::string &nnet_name) {
  options.Check();
  const std::string prefix = "output-";
  std::map<std::string, chain::DenominatorGraph> graphs;
  for (int32 node = 0; node < nnet.NumNodes(); ++node) {
    const std::string &name = nnet.GetNodeName(node);
    if (!nnet.IsOutputNode(node) || !StartsWith(name, prefix)) continue;
    const std::string file =
        folder + '/' + name.substr(prefix.size()) + ".den.fst";
    if (std::ifstream(file))
      graphs.emplace(name,
                     chain::ReadDenominatorGraph(file, nnet.NodeDim(node)));
  }
  if (graphs.empty())
    KALDI_ERR << "The network " << nnet_name
              << " has no output named output-LANG for which " << folder
              << " has LANG.den.fst.";
  return {options, graphs.begin()->second, graphs};
}

MinibatchEvaluator::MinibatchEvaluator(const Stream &stream, const Nnet &nnet,
                                       const NnetRunnerOptions &options,
                                       const ChainSetup *chain)
    : stream_(stream),
      runner_(stream, nnet, options),
      chain_stats_(stream, 1, kObjectiveOwner) {
  if (chain) chain_objectives_.Fill(stream, chain->options, *chain);
}

void MinibatchEvaluator::Prepare(const Minibatch &minibatch) {
  runner_.Prepare(minibatch.request);
  for (const FrameTarget &target : minibatch.frame_targets) {
    const auto rows = static_cast<size_t>(target.rows);
    row_starts_.Reserve(stream_, rows + 1, kObjectiveOwner);
    elements_.Reserve(stream_, target.NumElements(), kObjectiveOwner);
    frame_scores_.Reserve(stream_, rows, kObjectiveOwner);
  }
}

void MinibatchEvaluator::Forward(Minibatch *minibatch, int pass) {
  Prepare(*minibatch);
  minibatch->inputs.Upload(stream_, runner_);
  runner_.Forward();
  for (const ChainTarget &target : minibatch->chain_targets)
    Score(target, pass);
  for (const FrameTarget &target : minibatch->frame_targets)
    Score(target, pass);
}

void MinibatchEvaluator::Score(const ChainTarget &target, int pass) {
  chain::ChainObjective &objective = chain_objectives_.For(target.name);
  chain::ChainMatrices matrices;
  matrices.output = runner_.Output(target.port);
  matrices.output_deriv = runner_.OutputDeriv(target.port);
  if (target.has_xent) {
    matrices.xent_output = runner_.Output(target.port + 1);
    matrices.xent_deriv = runner_.OutputDeriv(target.port + 1);
  }
  objective.Compute(target.supervision, matrices, chain_stats_.Data());
  stream_.Download(target.stats.Data() + pass, chain_stats_.Data(),
                   sizeof(chain::ChainStats));
}

void MinibatchEvaluator::Score(const FrameTarget &target, int pass) {
  const auto rows = static_cast<size_t>(target.rows);
  stream_.Upload(row_starts_.Data(), target.row_starts.Data(),
                 (rows + 1) * sizeof(int32));
  stream_.Upload(elements_.Data(), target.elements.Data(),
                 target.NumElements() * sizeof(TargetElement));
  ScoreFrames(stream_, target.type, runner_.Output(target.port),
              {row_starts_.Data(), elements_.Data()},
              runner_.OutputDeriv(target.port), frame_scores_.Data());
  stream_.Download(target.scores.Data() + pass * rows, frame_scores_.Data(),
                   rows * sizeof(FrameScore));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
