#include "recognizer/transcript.h"

namespace kaldi {
inline namespace cortado {

namespace {

// For a segment or an alternative.
template <typename Words>
void Append(const Words &more, Words *to) {
  if (!to->text.empty() && !more.text.empty()) to->text += ' ';
  to->text += more.text;
  to->words.insert(to->words.end(), more.words.begin(), more.words.end());
}

}  // namespace

RecognizedSegment Joined(std::vector<RecognizedSegment> segments) {
  if (segments.empty()) return {};
  RecognizedSegment all = std::move(segments[0]);
  all.lattice.clear();
  for (size_t i = 1; i < segments.size(); ++i) {
    const RecognizedSegment &next = segments[i];
    if (!next.text.empty() && !next.alternatives.empty()) {
      const Alternative before = all.alternatives.empty()
                                     ? Alternative{all.text, 0, all.words}
                                     : all.alternatives[0];
      all.alternatives.clear();
      for (const Alternative &ending : next.alternatives) {
        Alternative &whole = all.alternatives.emplace_back(before);
        Append(ending, &whole);
        whole.score += ending.score;
      }
    }
    Append(next, &all);
    all.end = next.end;
    all.is_last = next.is_last;
    if (all.error.empty()) all.error = next.error;
    all.num_narrowings += next.num_narrowings;
    all.was_cut |= next.was_cut;
  }
  return all;
}

}  // namespace cortado
}  // namespace kaldi
