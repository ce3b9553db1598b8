// Divides a recording and its transcript into pieces that belong together.

#pragma once

#include <vector>

#include "lat/lattice-paths.h"

namespace kaldi {
inline namespace cortado {

// A place in both.
struct Cut {
  int32 word = 0;
  int32 frame = 0;
};

// Aligning a piece takes time and memory in proportion to this, which is about
// its frames times its words.
int64 PieceSize(Cut begin, Cut end);
constexpr int64 kLargestPieceSize = 1000000;

// From the start to the end, in order. Cuts lie where words that were `heard`
// are also `written`, and leave no piece larger than that. The two lists
// number words alike.
std::vector<Cut> ChooseCuts(const std::vector<int32> &written,
                            const std::vector<TimedWord> &heard,
                            int32 num_frames);

}  // namespace cortado
}  // namespace kaldi
