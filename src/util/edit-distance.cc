#include "util/edit-distance.h"

#include <string_view>
#include <unordered_map>

#include <iomanip>
#include <sstream>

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
