// The G.carpa file: an n-gram model packed into one array.

#pragma once

#include <iosfwd>
#include <map>
#include <memory>
#include <vector>

#include "base/span.h"
#include "lm/language-model.h"

namespace kaldi {
inline namespace cortado {

class ConstArpaLm final : public LanguageModel {
 public:
  void Read(std::istream &is, bool binary);

  int32 Start() override;
  std::optional<Step> Next(int32 state, int32 word) override;
  float Final(int32 state) override;

 private:
  static constexpr int64 kNoNode = -1;
  struct Ngram {
    float log_prob;
    int64
        node;  // kNoNode if it has neither a back-off weight nor longer n-grams
  };
  int32 At(int64 index) const;
  std::optional<Ngram> Unigram(int32 word) const;
  std::optional<Ngram> Child(int64 node, int32 word) const;
  int64 NodeOf(Span<const int32> words) const;
  float LogProb(std::vector<int32> history, int32 word) const;
  int32 StateOf(const std::vector<int32> &history);

  int32 sentence_start_ = -1, sentence_end_ = -1, unknown_word_ = -1,
        order_ = 0;
  // A node is its log probability, its back-off weight, the number of its
  // children and, sorted, a (word, link) pair for each. An even link is the
  // bits of a leaf's log probability. Half of an odd link is the distance to
  // the child's node or, if not positive, minus an index into `far_nodes`.
  struct Arrays {
    std::vector<int32> nodes;
    // Offsets plus one; 0 for none.
    std::vector<int64> unigram_nodes, far_nodes;
  };
  std::shared_ptr<const Arrays> arrays_;

  std::map<std::vector<int32>, int32> states_;
  std::vector<const std::vector<int32> *> histories_;
};

}  // namespace cortado
}  // namespace kaldi
