// Recipe scripts look for this file's name and PrintTotalStats() in logs.

#include "nnet3train/nnet-diagnostics.h"

#include <numeric>

#include "nnet3/nnet-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

const Nnet &InTestModes(const NnetComputeProbOptions &options, Nnet *nnet) {
  if (options.batchnorm_test_mode) SetBatchnormTestMode(true, nnet);
  if (options.dropout_test_mode) SetDropoutTestMode(true, nnet);
  return *nnet;
}

double Sum(const std::vector<double> &values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// A column that is never the target has -1.
std::string AccuracyOfEachColumn(const AccuracyCounts &counts) {
  std::ostringstream text;
  text << " [ ";
  for (size_t c = 0; c < counts.total.size(); ++c)
    text << (counts.total[c] == 0 ? -1 : counts.correct[c] / counts.total[c])
         << " ";
  return text.str() + "]\n";
}

}  // namespace

void NnetComputeProbOptions::Register(OptionsItf *options) {
  options->Register(
      "batchnorm-test-mode", &batchnorm_test_mode,
      "Normalise with the stored statistics instead of each minibatch's");
  options->Register("dropout-test-mode", &dropout_test_mode,
                    "Switch dropout and SpecAugment off");
  options->Register(
      "compute-accuracy", &compute_accuracy,
      "Log how often the best output is the target; for frame-level examples");
  options->Register("compute-per-dim-accuracy", &compute_per_dim_accuracy,
                    "Also log that for each target");
}

NnetComputeProb::NnetComputeProb(const Stream &stream,
                                 MatmulPrecision precision,
                                 const NnetComputeProbOptions &options,
                                 const ChainSetup *chain, Nnet *nnet)
    : options_(options),
      nnet_(InTestModes(options, nnet)),
      is_chain_(chain != nullptr),
      evaluator_(stream, nnet_, {precision}, chain) {}

void NnetComputeProb::Queue(Minibatch *minibatch) {
  evaluator_.Runner().SetSeed(minibatch->number);
  evaluator_.Forward(minibatch, 0);
}

void NnetComputeProb::Account(const Minibatch &minibatch) {
  for (const OutputScore &score : minibatch.Scores(0))
    totals_[score.name].Add(score);
  if (!options_.compute_accuracy) return;
  for (const FrameTarget &target : minibatch.frame_targets)
    if (target.type == kLinear) target.CountAccuracy(&accuracies_[target.name]);
}

void NnetComputeProb::PrintTotalStats() const {
  for (const auto &[name, total] : totals_) {
    const bool is_linear =
        nnet_.GetNode(nnet_.GetNodeIndex(name)).objective == kLinear;
    KALDI_LOG << "Overall "
              << (is_chain_   ? "log-probability"
                  : is_linear ? "log-likelihood"
                              : "objective")
              << " for '" << name << "' is " << total.PerFrame()
              << " per frame, over " << total.weight << " frames.";
  }
  for (const auto &[name, counts] : accuracies_) {
    const double weight = Sum(counts.total);
    KALDI_LOG << "Overall accuracy for '" << name << "' is "
              << Sum(counts.correct) / weight << " per frame, over " << weight
              << " frames.";
    if (options_.compute_per_dim_accuracy)
      KALDI_LOG << "Overall per-dim accuracy vector for '" << name << "' is "
                << AccuracyOfEachColumn(counts) << " per frame, over " << weight
                << " frames.";
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
