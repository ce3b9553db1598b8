#include "nnet3train/example-evaluation.h"

#include <cmath>

#include "nnet3/nnet-utils.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3plan/device-nnet.h"
#include "util/kaldi-table.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

class StatsGatherer final : public MinibatchConsumer {
 public:
  explicit StatsGatherer(MinibatchEvaluator *evaluator)
      : evaluator_(evaluator) {}

  void Queue(Minibatch *minibatch) override {
    evaluator_->Runner().SetSeed(minibatch->number);
    evaluator_->Forward(minibatch, 0);
  }
  void Account(const Minibatch & /*minibatch*/) override {}

 private:
  MinibatchEvaluator *const evaluator_;
};

}  // namespace

ExampleEvaluation::ExampleEvaluation(const Stream &stream,
                                     MatmulPrecision precision,
                                     const ChainSetup *chain,
                                     const StagingOptions &staging,
                                     std::string rspecifier,
                                     const std::string &minibatch_size)
    : stream_(stream),
      precision_(precision),
      chain_(chain),
      staging_(staging),
      rspecifier_(std::move(rspecifier)) {
  const auto keep = [this](const std::string &key, AnyExample minibatch) {
    minibatches_.emplace_back(key, std::move(minibatch));
  };
  if (chain == nullptr) {
    for (auto &[key, example] : ReadTable<NnetExample>(rspecifier_))
      keep(key, std::move(example));
    return;
  }
  std::vector<NnetChainExample> unmerged;
  for (auto &[key, example] : ReadTable<NnetChainExample>(rspecifier_)) {
    if (minibatch_size.empty())
      keep(key, std::move(example));
    else
      unmerged.push_back(std::move(example));
  }
  if (!unmerged.empty())
    MergeExampleList({minibatch_size}, std::move(unmerged), keep);
}

void ExampleEvaluation::Feed(const Nnet &nnet, const StagingOptions &staging,
                             MinibatchConsumer *consumer) const {
  MinibatchLoader loader(rspecifier_, [this](const ExampleSink &sink) {
    for (const auto &[key, minibatch] : minibatches_) sink(key, minibatch);
  });
  loader.Feed(stream_, nnet, staging, consumer);
}

double ExampleEvaluation::Objective(const NnetComputeProbOptions &options,
                                    Nnet nnet) const {
  StagingOptions staging = staging_;
  staging.has_xent_outputs = false;
  NnetComputeProb scorer(stream_, precision_, options, chain_, &nnet);
  Feed(nnet, staging, &scorer);
  OutputScore total;
  for (const auto &entry : scorer.Totals()) total.Add(entry.second);
  const double objective = (total.objective + total.l2_term) / total.weight;
  return std::isfinite(objective) ? objective : -HUGE_VAL;
}

void ExampleEvaluation::RecomputeStats(Nnet *nnet) const {
  // The cross-entropy branch has statistics too, whatever its weight is here.
  StagingOptions staging = staging_;
  for (int32 node = 0; node < nnet->NumNodes(); ++node)
    staging.has_xent_outputs |=
        nnet->IsOutputNode(node) && EndsWith(nnet->GetNodeName(node), "-xent");
  ZeroComponentStats(nnet);
  NnetRunnerOptions options{precision_};
  options.stores_stats = true;
  MinibatchEvaluator evaluator(stream_, *nnet, options, chain_);
  StatsGatherer gatherer(&evaluator);
  Feed(*nnet, staging, &gatherer);
  evaluator.Runner().OnDevice().CopyToHost(nnet);
}

void CombineOptions::Register(OptionsItf *options) {
  options->Register("max-objective-evaluations", &max_objective_evaluations,
                    "Most averages to try");
  options->Register(
      "batchnorm-test-mode", &batchnorm_test_mode,
      "Compare them with their stored statistics instead of each minibatch's");
  options->Register("dropout-test-mode", &dropout_test_mode,
                    "Compare them without dropout and SpecAugment");
}

Nnet CombineNnets(const CombineOptions &options,
                  const ExampleEvaluation &evaluation, Nnet first,
                  const std::vector<std::string> &others) {
  if (options.max_objective_evaluations < 1)
    KALDI_ERR << "--max-objective-evaluations must be positive.";
  const NnetComputeProbOptions modes{options.batchnorm_test_mode,
                                     options.dropout_test_mode};
  const double first_objective = evaluation.Objective(modes, first);
  double best_objective = first_objective;
  size_t best_count = 1;
  Nnet best = first, average = std::move(first);
  const size_t step = DivideRoundingUp<size_t>(
      others.size() + 1, options.max_objective_evaluations);
  for (size_t count = 2; count <= others.size() + 1; ++count) {
    const Nnet next = ReadNnet(others[count - 2]);
    const float share = 1.0f / static_cast<float>(count);
    ScaleNnet(1 - share, &average);
    try {
      AddNnet(next, share, &average);
    } catch (const KaldiFatalError &) {
      RethrowWithContext("Cannot combine " + others[count - 2] +
                         " with the first network");
    }
    if ((count - 1) % step != 0 && count <= others.size()) continue;
    const double objective = evaluation.Objective(modes, average);
    KALDI_LOG << "Combining last " << count << " models, objective function is "
              << objective;
    if (objective <= best_objective) continue;
    best = average;
    best_objective = objective;
    best_count = count;
  }
  KALDI_LOG << "Combining " << best_count
            << " nnets, objective function changed from " << first_objective
            << " to " << best_objective;
  evaluation.RecomputeStats(&best);
  return best;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
