#include "aligner/false-matches.h"

#include <algorithm>
#include <cstdlib>

namespace kaldi {
inline namespace cortado {

namespace {

// For each found word, the seconds of speech since the last; 0 for the others,
// the first, and the end.
std::vector<double> UnwrittenSeconds(const std::vector<bool> &is_speech,
                                     double frame_seconds,
                                     const std::vector<WordToAlign> &words) {
  std::vector<double> seconds(words.size() + 1);
  int32 last_end = -1;
  for (size_t w = 0; w < words.size(); ++w) {
    if (!words[w].IsFound()) continue;
    for (int32 t = last_end; t >= 0 && t < words[w].FirstFrame(); ++t)
      seconds[w] += is_speech[t] ? frame_seconds : 0;
    last_end = words[w].EndFrame();
  }
  return seconds;
}

// The phones of found words speak for agreement; missing words, and more speech
// than they explain, against it. The words that agree are in the stretches with
// the greatest total, less a cost for each change: a Viterbi search of two
// states.
std::vector<bool> Agreement(const std::vector<bool> &is_speech,
                            const std::vector<double> &unwritten,
                            const std::vector<WordToAlign> &words) {
  constexpr int32 kMostForWord = 5, kMissingWord = -2, kUnwrittenSpeech = -4,
                  kChangeCost = 10;
  constexpr double kSecondsForWord = 0.5;
  std::vector<int32> leads;  // of agreement over the other state
  int32 lead = 0, num_since_found = 0;
  for (size_t w = 0; w < words.size(); ++w) {
    lead = std::clamp(lead, -kChangeCost, kChangeCost);
    int32 num_heard = 0;
    for (const PhoneSegment &phone : words[w].phones)
      num_heard += is_speech[phone.first_frame] ? 1 : 0;
    lead += std::min(kMostForWord, num_heard);
    if (unwritten[w] > kSecondsForWord * ++num_since_found)
      lead += kUnwrittenSpeech;
    if (words[w].IsFound())
      num_since_found = 0;
    else if (!words[w].parts.empty())
      lead += kMissingWord;
    leads.push_back(lead);
  }
  std::vector<bool> agrees(words.size() + 1, lead >= 0);
  for (size_t w = words.size(); w-- > 0;)
    agrees[w] = std::abs(leads[w]) > kChangeCost ? leads[w] > 0 : agrees[w + 1];
  return agrees;
}

// A wrong word often fits a part of the true one, and leaves the rest
// unwritten.
bool FitsPoorly(const WordToAlign &word, double frame_seconds,
                double unwritten_beside) {
  constexpr double kNoMisfit = 0.5, kMostMisfit = 4, kMisfitPerSecond = 8;
  constexpr double kCostPerUnwrittenSecond = 16, kMostUnwrittenCost = 3;
  const double seconds = (word.EndFrame() - word.FirstFrame()) * frame_seconds;
  return word.misfit > kNoMisfit &&
         word.misfit + std::min(kMostUnwrittenCost,
                                kCostPerUnwrittenSecond * unwritten_beside) >
             kMostMisfit + kMisfitPerSecond * seconds;
}

}  // namespace

void DropFalseMatches(const std::vector<bool> &is_speech, double frame_seconds,
                      std::vector<WordToAlign> *words) {
  const std::vector<double> unwritten =
      UnwrittenSeconds(is_speech, frame_seconds, *words);
  const std::vector<bool> agrees = Agreement(is_speech, unwritten, *words);
  bool follows_found = false;
  for (size_t w = 0; w < words->size(); ++w) {
    WordToAlign &word = (*words)[w];
    const double beside = (follows_found ? unwritten[w] : 0) + unwritten[w + 1];
    follows_found = word.IsFound();
    if (word.IsFound() &&
        (!agrees[w] || FitsPoorly(word, frame_seconds, beside)))
      word.phones.clear();
  }
}

}  // namespace cortado
}  // namespace kaldi
