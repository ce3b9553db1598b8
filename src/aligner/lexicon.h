// The pronunciations of words as they stand in a transcript.

#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "fstext/symbol-map.h"

namespace kaldi {
inline namespace cortado {

// The sequences of phones with which a word may be said.
using Pronunciations = std::set<std::vector<int32>>;

class Lexicon {
 public:
  static constexpr const char *kSilenceWord = "<eps>";

  explicit Lexicon(const std::string &phones_rxfilename);

  void Add(const std::string &word, const std::vector<int32> &phones);
  // Each line has a word, and from field `first_phone` on its phones, which
  // need no position suffixes.
  void AddFile(const std::string &rxfilename, size_t first_phone);

  // The entries that spell `word`, whatever its case and punctuation: one, the
  // parts of a compound, or none if it is unknown.
  std::vector<const Pronunciations *> Find(const std::string &word) const;
  // The phone between words. Throws if no entry has given one.
  int32 Silence() const;
  // Without its position suffix.
  std::string PhoneName(int32 phone) const;

 private:
  const Pronunciations *FindTrimmed(const std::wstring &word) const;

  const std::string phones_rxfilename_;
  const SymbolMap phones_;
  std::unordered_map<std::wstring, Pronunciations> entries_;
  int32 silence_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
