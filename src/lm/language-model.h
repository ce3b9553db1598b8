#pragma once

#include <optional>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// A language model as a deterministic automaton whose states are made on
// demand. Costs are negated natural logarithms. A copy shares the n-grams, and
// once it has been started, another thread may use it.
class LanguageModel {
 public:
  struct Step {
    int32 nextstate;
    float cost;
  };
  virtual ~LanguageModel() = default;
  // Forgets all states made so far.
  virtual int32 Start() = 0;
  // Nothing if the word cannot follow.
  virtual std::optional<Step> Next(int32 state, int32 word) = 0;
  // Infinite if the sentence cannot end here.
  virtual float Final(int32 state) = 0;
};

}  // namespace cortado
}  // namespace kaldi
