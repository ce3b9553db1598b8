#include "aligner/transcript-alignment.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

namespace {

// A cut is only roughly right, so the last words before it are aligned again
// with the next piece, which starts in a pause if one is near.
Cut NextStart(const std::vector<WordToAlign> &words, Cut earliest, Cut end) {
  constexpr int32 kFewestRedone = 3, kMostRedone = 20;
  int32 last = earliest.word - 1;
  for (int32 w = end.word - kFewestRedone - 1; w >= 0; --w) {
    const bool is_near = w >= end.word - kMostRedone;
    if (w < earliest.word || (last >= earliest.word && !is_near)) break;
    if (!words[w].IsFound()) continue;
    const bool pauses = words[w + 1].IsFound() &&
                        words[w + 1].FirstFrame() > words[w].EndFrame();
    if (pauses || last < earliest.word) last = w;
    if (pauses) break;
  }
  Cut start{last + 1, earliest.frame};
  while (last >= 0 && !words[last].IsFound()) --last;
  if (last >= 0) start.frame = std::max(start.frame, words[last].EndFrame());
  return start;
}

}  // namespace

void AlignPieces(const PieceAligner &aligner, const std::vector<Cut> &cuts,
                 std::vector<WordToAlign> *words) {
  Cut start;
  for (size_t i = 1; i < cuts.size(); ++i) {
    // The last piece's many frames must not join this one's many words.
    if (PieceSize(start, cuts[i]) > 4 * kLargestPieceSize)
      start = NextStart(*words, cuts[i - 1], cuts[i - 1]);
    aligner.Align(start, cuts[i], words);
    start = NextStart(*words, cuts[i - 1], cuts[i]);
  }
}

// The phones of found words speak for agreement; missing words, and more speech
// than they explain, against it. The stretches that agree are those with the
// greatest total, less a cost for each change: a Viterbi search of two states.
void DropChanceMatches(const std::vector<bool> &is_speech, double frame_seconds,
                       std::vector<WordToAlign> *words) {
  constexpr int32 kMostForWord = 5, kMissingWord = -2, kUnwrittenSpeech = -4,
                  kChange = -10;
  constexpr double kSecondsForWord = 0.5;
  std::vector<int32> leads;  // of agreement over the other state
  int32 lead = 0, last_end = -1, num_since_found = 0;
  for (const WordToAlign &word : *words) {
    lead = std::clamp(lead, kChange, -kChange);
    ++num_since_found;
    if (word.IsFound()) {
      int32 num_heard = 0;
      for (const PhoneSegment &phone : word.phones)
        num_heard += is_speech[phone.first_frame] ? 1 : 0;
      lead += std::min(kMostForWord, num_heard);
      double unwritten_seconds = 0;
      for (int32 t = last_end; t >= 0 && t < word.FirstFrame(); ++t)
        unwritten_seconds += is_speech[t] ? frame_seconds : 0;
      if (unwritten_seconds > kSecondsForWord * num_since_found)
        lead += kUnwrittenSpeech;
      last_end = word.EndFrame();
      num_since_found = 0;
    } else if (!word.parts.empty()) {
      lead += kMissingWord;
    }
    leads.push_back(lead);
  }
  bool agrees = lead >= 0;
  for (size_t w = words->size(); w-- > 0;) {
    if (std::abs(leads[w]) > -kChange) agrees = leads[w] > 0;
    if (!agrees) (*words)[w].phones.clear();
  }
}

}  // namespace cortado
}  // namespace kaldi
