// A back-off n-gram model, read from an ARPA file.

#pragma once

#include <functional>
#include <istream>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

class ArpaModel {
 public:
  static constexpr int32 kRoot = 0, kNone = -1;

  // A node of the trie. Logarithms are natural.
  struct Ngram {
    int32 history;  // the n-gram without its last word
    int32 word;
    float log_prob;
    float log_backoff;
    int32 order;
    bool has_children;
  };

  struct Vocabulary {
    // Nothing for a word that is not known: its n-grams are skipped.
    std::function<std::optional<int32>(std::string_view)> id_of;
    int32 sentence_start, sentence_end;
  };

  // Warns of up to `max_warnings` n-grams that cannot be used; all if negative.
  // With `add_suffixes`, each n-gram is also there without its first word, with
  // the probability that backing off gives, where pruning has removed that.
  ArpaModel(const std::string &rxfilename, const Vocabulary &vocabulary,
            int32 max_warnings, bool add_suffixes = false);

  int32 Order() const { return order_; }
  int32 SentenceStart() const { return sentence_start_; }
  int32 SentenceEnd() const { return sentence_end_; }
  // Shorter n-grams come first, after kRoot. An added suffix comes only just
  // before the n-gram that needs it.
  const std::vector<Ngram> &Ngrams() const { return ngrams_; }
  // kNone if the model lacks it.
  int32 Child(int32 history, int32 word) const;

 private:
  void Parse(std::istream &is, const Vocabulary &vocabulary,
             int32 max_warnings);
  // Returns why the n-gram of these fields was skipped, or nothing.
  std::string Add(const std::vector<std::string> &fields, int32 order,
                  const Vocabulary &vocabulary);
  void Append(const Ngram &ngram);
  // Adds it if it is missing.
  int32 SuffixOf(int32 history, int32 word);

  bool add_suffixes_;
  int32 order_ = 0, sentence_start_, sentence_end_;
  std::vector<Ngram> ngrams_{{kNone, 0, 0.0f, 0.0f, 0, true}};
  std::unordered_map<uint64, int32> children_;
};

}  // namespace cortado
}  // namespace kaldi
