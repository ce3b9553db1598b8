// The objective and accuracy of a network on examples of either kind.

#pragma once

#include <map>
#include <string>

#include "nnet3train/minibatch-evaluator.h"
#include "nnet3train/minibatch-loader.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct NnetComputeProbOptions {
  bool batchnorm_test_mode = true;
  bool dropout_test_mode = true;
  // These two apply to frame-level examples.
  bool compute_accuracy = true;
  bool compute_per_dim_accuracy = false;

  void Register(OptionsItf *options);
};

class NnetComputeProb final : public MinibatchConsumer {
 public:
  // Puts `nnet`, which must outlive this, in the modes that the options ask
  // for. `chain` may be null if there will be no chain examples.
  NnetComputeProb(const Stream &stream, MatmulPrecision precision,
                  const NnetComputeProbOptions &options,
                  const ChainSetup *chain, Nnet *nnet);

  void Queue(Minibatch *minibatch) override;
  void Account(const Minibatch &minibatch) override;

  void PrintTotalStats() const;
  const std::map<std::string, OutputScore> &Totals() const { return totals_; }

 private:
  const NnetComputeProbOptions options_;
  const Nnet &nnet_;
  const bool is_chain_;
  MinibatchEvaluator evaluator_;
  std::map<std::string, OutputScore> totals_;
  std::map<std::string, AccuracyCounts> accuracies_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
