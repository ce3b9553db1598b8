// The phone n-gram model of the denominator graph. It has no back-off arcs: a
// history either has a state, or adds its counts to a shorter history's.

#pragma once

#include <map>
#include <vector>

#include "fstext/flat-fst.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

struct PhoneLmOptions {
  int32 ngram_order = 4;
  int32 no_prune_ngram_order = 3;
  int32 num_extra_lm_states = 1000;

  void Register(OptionsItf *options);
};

class PhoneLmEstimator {
 public:
  explicit PhoneLmEstimator(const PhoneLmOptions &options);

  void AddSentence(const std::vector<int32> &phones);
  // Call once. Keeps the longer histories that gain the most likelihood.
  FlatFst Estimate();

 private:
  using History = std::vector<int32>;     // 0 marks the sentence's start
  using Counts = std::map<int32, int64>;  // 0 marks its end

  void Prune();

  const PhoneLmOptions options_;
  std::map<History, Counts> states_;
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
