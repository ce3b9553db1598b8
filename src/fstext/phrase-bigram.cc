#include "fstext/phrase-bigram.h"

#include <cmath>
#include <map>

namespace kaldi {
inline namespace cortado {

FlatFst PhraseBigram(const std::vector<std::vector<int32>> &phrases) {
  constexpr float kDiscount = 0.5f;
  constexpr int32 kEmptyHistory = -1, kBoundary = 0;
  struct History {
    int32 state = 0;
    float total = 0;
    std::map<int32, float> counts;
  };
  std::map<int32, History> histories{{kEmptyHistory, {}}, {kBoundary, {}}};
  const auto count = [&](int32 previous, int32 word) {
    for (const int32 history : {kEmptyHistory, previous}) {
      ++histories[history].total;
      ++histories[history].counts[word];
    }
  };
  for (const std::vector<int32> &phrase : phrases) {
    int32 previous = kBoundary;
    for (const int32 word : phrase) count(std::exchange(previous, word), word);
    count(previous, kBoundary);
  }
  if (phrases.empty()) count(kBoundary, kBoundary);
  int32 num_states = 0;
  for (auto &[last_word, history] : histories) history.state = num_states++;

  FlatFst fst;
  fst.start = histories[kBoundary].state;
  for (const auto &[last_word, history] : histories) {
    fst.AddState();
    if (last_word != kEmptyHistory)
      fst.AddArcToLastState(
          {0, 0, -std::log(1 - kDiscount), histories[kEmptyHistory].state});
    for (const auto &[word, times] : history.counts) {
      const float cost = -std::log(kDiscount * times / history.total);
      if (word == kBoundary)
        fst.finals.back() = cost;
      else
        fst.AddArcToLastState({word, word, cost, histories[word].state});
    }
  }
  return fst;
}

}  // namespace cortado
}  // namespace kaldi
