// Stochastic gradient descent, on examples of either kind.

#pragma once

#include <map>
#include <string>

#include "base/random.h"
#include "cudamatrix/parameter-update.h"
#include "nnet3train/minibatch-evaluator.h"
#include "nnet3train/minibatch-loader.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct NnetTrainerOptions {
  bool zero_component_stats = true;
  bool store_component_stats = true;
  int32 print_interval = 100;
  float momentum = 0;
  float l2_regularize_factor = 1;
  float backstitch_training_scale = 0;
  int32 backstitch_training_interval = 1;
  float batchnorm_stats_scale = 0.8f;
  float max_param_change = 2;
  int32 srand = 0;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

// The objective of one output, logged in phases of so many minibatches.
class ObjectiveLog {
 public:
  ObjectiveLog(std::string name, int32 minibatches_per_phase)
      : name_(std::move(name)), minibatches_per_phase_(minibatches_per_phase) {}

  void Add(int64 minibatch, const OutputScore &score);
  void PrintTotalStats() const;
  const OutputScore &Total() const { return total_; }

 private:
  void PrintStatsForThisPhase(int64 next_phase) const;

  std::string name_;
  int32 minibatches_per_phase_;
  int64 phase_ = 0;
  int32 minibatches_in_phase_ = 0;
  OutputScore in_phase_, total_;
};

class NnetTrainer final : public MinibatchConsumer {
 public:
  // `nnet` must outlive this. `chain` may be null if there will be no chain
  // examples.
  NnetTrainer(const Stream &stream, MatmulPrecision precision,
              const NnetTrainerOptions &options, const ChainSetup *chain,
              Nnet *nnet);

  // Only takes the memory that Queue() needs, apart from the chain objective's.
  void Prepare(const Minibatch &minibatch) { evaluator_.Prepare(minibatch); }
  void Queue(Minibatch *minibatch) override;
  // Throws if the minibatch's update was not finite.
  void Account(const Minibatch &minibatch) override;

  // Writes the parameters and statistics to the network.
  void CopyToHost();
  // By output.
  const std::map<std::string, ObjectiveLog> &Objectives() const {
    return objectives_;
  }
  void PrintTotalStats() const;

 private:
  enum class Preconditioners { kLearning, kFrozen };

  bool UsesBackstitch(const Minibatch &minibatch) const;
  void Step(Minibatch *minibatch, int pass, UpdateStep step,
            Preconditioners preconditioners);
  void ConstrainOrthonormal();
  void PrintMaxChangeStats() const;

  const Stream &stream_;
  const NnetTrainerOptions options_;
  Nnet *const nnet_;
  MinibatchEvaluator evaluator_;
  std::vector<int32> updatable_;  // components
  ParameterUpdater updater_;
  DeviceBuffer<float> change_norm_, constraint_scratch_;
  Rng rng_;
  int64 num_updates_ = 0;
  std::map<std::string, ObjectiveLog> objectives_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
