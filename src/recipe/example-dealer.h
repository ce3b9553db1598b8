// Deals chain examples to the archives of an egs folder, and samples them.

#pragma once

#include <string>
#include <vector>

#include "nnet3train/chain-chunks.h"
#include "util/archive-set.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct ExampleDealerOptions {
  int32 num_archives = 1;
  int32 num_diagnostic = 400;
  int32 num_combine = 1000;
  bool allows_empty_samples = false;

  void Register(OptionsItf *options);
  void Check() const;
};

class ExampleDealer {
 public:
  using Example = KeyedChainExamples::value_type;

  ExampleDealer(const ExampleDealerOptions &options, const std::string &dir,
                int32 seed);

  // To a random cegs.N.ark; each comes up once before any does again. It may
  // also go to train_diagnostic.cegs and combine.cegs.
  void Deal(const Example &example);
  // It may go to valid_diagnostic.cegs, and goes nowhere else.
  void HoldOut(const Example &example) { valid_.Add(example, &rng_); }
  // Returns how many were dealt.
  int64 Close();

 private:
  // A uniform sample of what it is given.
  struct Sample {
    std::string file;
    uint64 capacity;
    uint64 num_seen = 0;
    KeyedChainExamples kept = {};

    void Add(const Example &example, Rng *rng);
  };

  const ExampleDealerOptions options_;
  ArchiveSet archives_;
  std::vector<int32> deck_;  // the archives that this round has still to reach
  Sample valid_, train_, combine_;
  Rng rng_;
  int64 num_dealt_ = 0;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
