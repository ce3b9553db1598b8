// A channel's best path so far. Each update costs only as much as has changed.

#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "lat/raw-lattice.h"

namespace kaldi {
inline namespace cortado {

class RunningBestPath {
 public:
  // Takes an arc's number in the graph, its transition id and its word, and
  // returns whether it wants the arc before.
  using ArcVisitor = std::function<bool(uint32, int32, int32)>;

  // `trace_back` visits the new path, from its end. `is_silence` is by
  // transition id, and may be empty.
  void Update(int64 num_frames, float final_relative_cost,
              const std::vector<bool> &is_silence,
              const std::function<void(const ArcVisitor &)> &trace_back);
  // With no costs.
  RawLattice ToLattice() const;

  const std::vector<int32> &Words() const { return words_; }
  // How many of them have stayed since the last call of this.
  size_t TakeNumUnchangedWords() {
    return std::exchange(num_unchanged_, words_.size());
  }
  int64 NumFrames() const { return static_cast<int64>(steps_.size()); }
  int32 TransitionId(int64 frame) const { return steps_[frame].transition_id; }
  int64 TrailingSilenceFrames() const {
    return steps_.empty() ? 0 : steps_.back().trailing_silence;
  }
  // How much worse the best path that may end here is; perhaps infinite.
  float FinalRelativeCost() const { return final_relative_cost_; }
  size_t Bytes() const {
    return steps_.size() * sizeof(Step) + words_.size() * sizeof(int32);
  }

 private:
  // One for each frame. The counts include it.
  struct Step {
    uint32 arc;
    int32 transition_id;
    uint32 num_words;
    uint32 trailing_silence;
  };

  std::vector<Step> steps_;
  std::vector<int32> words_;
  size_t num_unchanged_ = 0;
  float final_relative_cost_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
