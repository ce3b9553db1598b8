#include "aligner/transcript-alignment.h"

#include <algorithm>
#include <array>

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
    aligner.Align(start, cuts[i], words);
    start = NextStart(*words, cuts[i - 1], cuts[i]);
  }
}

// Each word is evidence for or against agreement. The stretches that agree are
// those with the greatest total, less a cost for each change.
void DropChanceMatches(const std::vector<bool> &is_speech, double frame_seconds,
                       std::vector<WordToAlign> *words) {
  constexpr int32 kMostForWord = 5, kMissingWord = -2, kUnwrittenSpeech = -4,
                  kChange = -10;
  constexpr double kSecondsForWord = 0.5;
  std::vector<int32> leads;  // of the best labelling that ends in agreement
  int32 lead = 0, last_end = -1, num_missing = 0;
  for (const WordToAlign &word : *words) {
    lead = std::clamp(lead, kChange, -kChange);
    ++num_missing;
    if (word.IsFound()) {
      lead += std::min(kMostForWord, static_cast<int32>(std::count_if(
                                         word.phones.begin(), word.phones.end(),
                                         [&](const PhoneSegment &phone) {
                                           return is_speech[phone.first_frame];
                                         })));
      if (last_end >= 0 &&
          frame_seconds * static_cast<double>(std::count(
                              is_speech.begin() + last_end,
                              is_speech.begin() + word.FirstFrame(), true)) >
              kSecondsForWord * num_missing)
        lead += kUnwrittenSpeech;
      last_end = word.EndFrame();
      num_missing = 0;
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
