// Forced alignment that may leave out both words and speech.

#pragma once

#include <vector>

#include "aligner/cuts.h"
#include "aligner/first-pass.h"
#include "aligner/lexicon.h"
#include "hmm/phone-segments.h"

namespace kaldi {
inline namespace cortado {

struct WordToAlign {
  // From Lexicon::Find().
  std::vector<const Pronunciations *> parts;
  // Empty unless it was found.
  std::vector<PhoneSegment> phones = {};
  // How much more its frames cost than in the first pass.
  float misfit = 0;

  bool IsFound() const { return !phones.empty(); }
  int32 FirstFrame() const { return phones[0].first_frame; }
  int32 EndFrame() const {
    return phones.back().first_frame + phones.back().num_frames;
  }
};

// In a piece's graph any words can be skipped, and silence is never much less
// likely than the first pass, so that it also stands for any other sound. A
// word is thus found where it fits almost as well as what was recognised.
struct PieceAligner {
  // Fills in the words that are found. `cuts` are from ChooseCuts().
  void AlignAll(const std::vector<Cut> &cuts,
                std::vector<WordToAlign> *words) const;
  // Replaces the phones of the words from `begin` to before `end`.
  void Align(Cut begin, Cut end, std::vector<WordToAlign> *words) const;

  const TransitionModel &model;
  const ContextDependency &tree;
  const FirstPass &first_pass;
  int32 silence_phone;
  double frame_seconds;
};

}  // namespace cortado
}  // namespace kaldi
