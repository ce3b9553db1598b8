#include "util/edit-distance.h"

#include <algorithm>
#include <iomanip>
#include <numeric>
#include <sstream>
#include <string_view>
#include <unordered_map>

namespace kaldi {
inline namespace cortado {

namespace {

struct Cell {
  int32 total;
  int32 substitutions;
};

// Whole recordings have thousands of words; numbers compare faster than text.
std::vector<int32> Numbered(const std::vector<std::string> &words,
                            std::unordered_map<std::string_view, int32> *ids) {
  std::vector<int32> numbers;
  numbers.reserve(words.size());
  for (const std::string &word : words)
    numbers.push_back(ids->emplace(word, ids->size()).first->second);
  return numbers;
}

}  // namespace

EditCounts CountEdits(const std::vector<std::string> &reference,
                      const std::vector<std::string> &hypothesis) {
  std::unordered_map<std::string_view, int32> ids;
  const std::vector<int32> wanted = Numbered(reference, &ids);
  // row[i] turns the first i reference words into the hypothesis so far.
  std::vector<Cell> row(wanted.size() + 1);
  for (size_t i = 0; i < row.size(); ++i) row[i] = {static_cast<int32>(i), 0};
  for (const int32 word : Numbered(hypothesis, &ids)) {
    Cell diagonal = row[0];
    ++row[0].total;
    for (size_t i = 1; i < row.size(); ++i) {
      const int32 differs = wanted[i - 1] != word;
      Cell best = row[i - 1].total < row[i].total ? row[i - 1] : row[i];
      ++best.total;
      if (diagonal.total + differs < best.total)
        best = {diagonal.total + differs, diagonal.substitutions + differs};
      diagonal = row[i];
      row[i] = best;
    }
  }
  // Insertions less deletions is the difference in length.
  const int64 gaps = row.back().total - row.back().substitutions;
  const int64 growth = static_cast<int64>(hypothesis.size()) -
                       static_cast<int64>(reference.size());
  return {(gaps + growth) / 2, (gaps - growth) / 2, row.back().substitutions};
}

std::vector<std::pair<std::string, std::string>> AlignWords(
    const std::vector<std::string> &reference,
    const std::vector<std::string> &hypothesis) {
  enum Step : uint8 { kPair, kDeletion, kInsertion };
  std::unordered_map<std::string_view, int32> ids;
  const std::vector<int32> wanted = Numbered(reference, &ids),
                           heard = Numbered(hypothesis, &ids);
  const size_t width = heard.size() + 1;
  std::vector<Step> last_steps((wanted.size() + 1) * width, kInsertion);
  std::vector<int32> edits(width);
  std::iota(edits.begin(), edits.end(), 0);
  for (size_t i = 1; i <= wanted.size(); ++i) {
    int32 diagonal = edits[0]++;
    last_steps[i * width] = kDeletion;
    for (size_t j = 1; j < width; ++j) {
      const int32 by_step[] = {diagonal + (wanted[i - 1] != heard[j - 1]),
                               edits[j] + 1, edits[j - 1] + 1};
      const int32 *best = std::min_element(by_step, by_step + 3);
      last_steps[i * width + j] = static_cast<Step>(best - by_step);
      diagonal = std::exchange(edits[j], *best);
    }
  }
  std::vector<std::pair<std::string, std::string>> pairs;
  for (size_t i = wanted.size(), j = heard.size(); i + j > 0;) {
    const Step step = last_steps[i * width + j];
    pairs.emplace_back(step == kInsertion ? "" : reference[--i],
                       step == kDeletion ? "" : hypothesis[--j]);
  }
  std::reverse(pairs.begin(), pairs.end());
  return pairs;
}

void WordErrors::Add(const std::vector<std::string> &reference,
                     const std::vector<std::string> &hypothesis) {
  const EditCounts found = CountEdits(reference, hypothesis);
  edits.insertions += found.insertions;
  edits.deletions += found.deletions;
  edits.substitutions += found.substitutions;
  words += static_cast<int64>(reference.size());
  wrong_sentences += found.Total() > 0;
  ++sentences;
}

std::string WordErrors::Report() const {
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << "%WER "
       << 100.0 * edits.Total() / words << " [ " << edits.Total() << " / "
       << words << ", " << edits.insertions << " ins, " << edits.deletions
       << " del, " << edits.substitutions << " sub ]"
       << (absent > 0 ? " [PARTIAL]" : "") << "\n%SER "
       << 100.0 * wrong_sentences / sentences << " [ " << wrong_sentences
       << " / " << sentences << " ]\nScored " << sentences << " sentences, "
       << absent << " not present in hyp.\n";
  return text.str();
}

}  // namespace cortado
}  // namespace kaldi
