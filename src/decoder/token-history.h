// The lattice that the CPU decoder grows frame by frame.

#pragma once

#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Frame 0 is the start, before any audio. Tokens are numbered within a frame.
class TokenHistory {
 public:
  struct Link {
    int32 from;  // in the frame before, if the link is emitting
    int32 to;
    uint32 arc;
    float acoustic_cost;
    float slack;  // how much worse than the best way into `to`
  };
  static constexpr int32 kNoLink = -1;
  struct Frame {
    std::vector<Link> links;  // into this frame; the emitting ones first
    size_t num_emitting = 0;
    std::vector<int32> best_links;  // by token; kNoLink for the start
    std::vector<float> excesses;    // by token, when last pruned
  };

  void Clear() { *this = {}; }
  // About how much memory it holds.
  size_t Bytes() const { return bytes_; }
  const std::vector<Frame> &Frames() const { return frames_; }

  // Keeps the links whose slack is within `beam`.
  void AddFrame(const std::vector<Link> &links, size_t num_emitting,
                size_t num_tokens, float beam);

  // A token's excess is how far its best path to the newest frame is behind the
  // best. Given those of the newest frame's tokens, drops all that exceeds
  // `beam`, going back until no excess has grown by more than `tolerance`.
  // Returns the new number of each of the newest tokens, or -1.
  std::vector<int32> Prune(std::vector<float> excesses, float beam,
                           float tolerance);

 private:
  std::vector<Frame> frames_;
  size_t bytes_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
