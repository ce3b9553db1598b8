#pragma once

#include <map>
#include <memory>
#include <vector>

#include "fstext/flat-fst.h"
#include "lm/language-model.h"

namespace kaldi {
inline namespace cortado {

// An acceptor such as G.fst, with epsilons on its back-off arcs. A sentence
// costs what its best path does.
class FstLanguageModel final : public LanguageModel {
 public:
  // Throws unless `fst` is an acceptor with a start state.
  explicit FstLanguageModel(FlatFst fst);

  int32 Start() override;
  std::optional<Step> Next(int32 state, int32 word) override;
  float Final(int32 state) override;

 private:
  // The states of the FST that the words so far lead to, with relative costs.
  using Reached = std::map<int32, float>;
  Span<const FlatArc> ArcsWith(int32 fst_state, int32 word) const;
  // Adds what epsilons lead to, and finds or makes the state.
  int32 StateOf(Reached reached);

  std::shared_ptr<const FlatFst> fst_;  // with arcs sorted by label
  std::map<std::vector<std::pair<int32, int64>>, int32> states_;
  std::vector<Reached> reached_;
};

}  // namespace cortado
}  // namespace kaldi
