// Finds a transcript's words in a recording of any length.

#pragma once

#include <vector>

#include "aligner/piece-aligner.h"

namespace kaldi {
inline namespace cortado {

// Fills in the phones of the words that are found. `cuts` are from
// ChooseCuts().
void AlignPieces(const PieceAligner &aligner, const std::vector<Cut> &cuts,
                 std::vector<WordToAlign> *words);

// Some short words fit somewhere in any speech. This drops those that lie in
// stretches where text and speech mostly differ.
void DropChanceMatches(const std::vector<bool> &is_speech, double frame_seconds,
                       std::vector<WordToAlign> *words);

}  // namespace cortado
}  // namespace kaldi
