#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

struct EditCounts {
  int64 insertions = 0;
  int64 deletions = 0;
  int64 substitutions = 0;

  int64 Total() const { return insertions + deletions + substitutions; }
};

// The fewest edits that turn `reference` into `hypothesis`. Ties go to an
// insertion, then a deletion, which splits the total as Kaldi does.
EditCounts CountEdits(const std::vector<std::string> &reference,
                      const std::vector<std::string> &hypothesis);

// Pairs of a reference word and a hypothesis word, with the fewest edits. An
// empty word stands opposite each insertion and deletion. From the end back,
// ties go to a pair of words, then a deletion. Takes a byte for each two words.
std::vector<std::pair<std::string, std::string>> AlignWords(
    const std::vector<std::string> &reference,
    const std::vector<std::string> &hypothesis);

// Totals over sentences.
struct WordErrors {
  void Add(const std::vector<std::string> &reference,
           const std::vector<std::string> &hypothesis);
  // The three lines of compute-wer, which scripts parse.
  std::string Report() const;

  EditCounts edits;
  int64 words = 0;
  int64 sentences = 0;
  int64 wrong_sentences = 0;
  int64 absent = 0;  // references without a hypothesis
};

}  // namespace cortado
}  // namespace kaldi
