#include "aligner/cuts.h"

#include <algorithm>

#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

namespace {

// About 25 seconds of speech, with a chain model.
constexpr int64 kUsualSize = 60000;
constexpr int32 kLongestPhrase = 4;

// The middles of the longest series of phrases of `length` words that is both
// written and heard between two cuts. This is Hunt and Szymanski's method,
// whose time depends on the number of equal pairs.
std::vector<Cut> CommonPhrases(const std::vector<int32> &written,
                               const std::vector<TimedWord> &heard, Cut begin,
                               Cut end, int32 length) {
  std::unordered_map<std::vector<int32>, std::vector<int32>, IntegersHash>
      places;
  for (int32 w = end.word - length; w >= begin.word; --w)
    places[{written.begin() + w, written.begin() + w + length}].push_back(
        w + length / 2);
  struct Match {
    Cut cut;
    int32 previous;
  };
  std::vector<Match> matches;
  // For each length of series, the match that ends one earliest in the text.
  std::vector<int32> ends, phrase(length);
  for (auto first = std::partition_point(heard.begin(), heard.end(),
                                         [&](const TimedWord &word) {
                                           return word.first_frame <
                                                  begin.frame;
                                         });
       heard.end() - first >= length &&
       first[length - 1].first_frame < end.frame;
       ++first) {
    for (int32 i = 0; i < length; ++i) phrase[i] = first[i].word;
    for (const int32 w : places[phrase]) {
      auto slot = std::partition_point(
          ends.begin(), ends.end(),
          [&](int32 match) { return matches[match].cut.word < w; });
      if (slot == ends.end())
        slot = ends.emplace(slot);
      else if (matches[*slot].cut.word == w)
        continue;
      *slot = static_cast<int32>(matches.size());
      matches.push_back({{w, first[length / 2].first_frame},
                         slot == ends.begin() ? -1 : slot[-1]});
    }
  }
  std::vector<Cut> series;
  for (int32 m = ends.empty() ? -1 : ends.back(); m >= 0;
       m = matches[m].previous)
    series.push_back(matches[m].cut);
  return {series.rbegin(), series.rend()};
}

// Adds cuts up to and with `end`. Shorter phrases agree more often by chance,
// so they only divide what is too large; halving is the last resort.
void AddCuts(const std::vector<int32> &written,
             const std::vector<TimedWord> &heard, Cut end, int32 length,
             std::vector<Cut> *cuts) {
  const Cut begin = cuts->back();
  if (PieceSize(begin, end) <=
      (length == kLongestPhrase ? kUsualSize : kLargestPieceSize))
    return cuts->push_back(end);
  std::vector<Cut> places =
      length > 0 ? CommonPhrases(written, heard, begin, end, length)
                 : std::vector<Cut>{{(begin.word + end.word) / 2,
                                     (begin.frame + end.frame) / 2}};
  places.push_back(end);
  for (size_t i = 0; i < places.size(); ++i)
    if (i + 1 == places.size() ||
        PieceSize(cuts->back(), places[i + 1]) > kUsualSize || length == 0)
      AddCuts(written, heard, places[i], length / 2, cuts);
}

}  // namespace

int64 PieceSize(Cut begin, Cut end) {
  constexpr int32 kOverheadInWords = 10;
  return end.word == begin.word
             ? 0
             : int64{end.frame - begin.frame} *
                   (end.word - begin.word + kOverheadInWords);
}

std::vector<Cut> ChooseCuts(const std::vector<int32> &written,
                            const std::vector<TimedWord> &heard,
                            int32 num_frames) {
  std::vector<Cut> cuts(1);
  AddCuts(written, heard, {static_cast<int32>(written.size()), num_frames},
          kLongestPhrase, &cuts);
  return cuts;
}

}  // namespace cortado
}  // namespace kaldi
