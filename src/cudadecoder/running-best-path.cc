#include "cudadecoder/running-best-path.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

// An arc at a frame leaves one token, and so has one best way to it: where the
// new path takes an arc of the old, all before it is the same.
void RunningBestPath::Update(
    int64 num_frames, float final_relative_cost,
    const std::vector<bool> &is_silence,
    const std::function<void(const ArcVisitor &)> &trace_back) {
  struct Arc {
    uint32 number;
    int32 transition_id, word;
  };
  std::vector<Arc> fresh;
  auto num_kept = static_cast<size_t>(num_frames);
  trace_back([&](uint32 arc, int32 transition_id, int32 word) {
    if (transition_id != 0) {
      if (num_kept <= steps_.size() && steps_[num_kept - 1].arc == arc)
        return false;
      --num_kept;
    }
    fresh.push_back({arc, transition_id, word});
    return true;
  });

  steps_.resize(num_kept);
  words_.resize(steps_.empty() ? 0 : steps_.back().num_words);
  num_unchanged_ = std::min(num_unchanged_, words_.size());
  for (auto arc = fresh.rbegin(); arc != fresh.rend(); ++arc) {
    if (arc->word != 0) words_.push_back(arc->word);
    const int32 id = arc->transition_id;
    if (id == 0) continue;
    const bool silent = !is_silence.empty() && is_silence[id];
    steps_.push_back(
        {arc->number, id, static_cast<uint32>(words_.size()),
         silent ? static_cast<uint32>(TrailingSilenceFrames()) + 1 : 0});
  }
  final_relative_cost_ = final_relative_cost;
}

RawLattice RunningBestPath::ToLattice() const {
  RawLattice path;
  const auto add = [&](int32 transition_id, int32 word) {
    const int32 from = path.num_states++;
    path.arcs.push_back({from, from + 1, transition_id, word, 0, 0});
  };
  size_t word = 0;
  for (const Step &step : steps_) {
    while (word < step.num_words) add(0, words_[word++]);
    add(step.transition_id, 0);
  }
  while (word < words_.size()) add(0, words_[word++]);
  path.finals.push_back({path.num_states++, 0});
  return path;
}

}  // namespace cortado
}  // namespace kaldi
