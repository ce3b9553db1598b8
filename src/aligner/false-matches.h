// Short words fit somewhere in any speech, so what the search finds is checked.

#pragma once

#include <vector>

#include "aligner/piece-aligner.h"

namespace kaldi {
inline namespace cortado {

// Clears the phones of the words that lie where text and speech mostly differ,
// and of those that fit poorly. `is_speech` is by frame.
void DropFalseMatches(const std::vector<bool> &is_speech, double frame_seconds,
                      std::vector<WordToAlign> *words);

}  // namespace cortado
}  // namespace kaldi
