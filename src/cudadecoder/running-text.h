#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Gives a word's spelling. If empty, words are written as their ids.
using WordSpeller = std::function<std::string(int32)>;

// A hypothesis as text, of which only the end is ever written again.
class RunningText {
 public:
  const std::string &Update(const std::vector<int32> &words,
                            size_t num_unchanged, const WordSpeller &spell) {
    ends_.resize(std::min(num_unchanged, ends_.size()));
    text_.resize(ends_.empty() ? 0 : ends_.back());
    while (ends_.size() < words.size()) {
      const int32 word = words[ends_.size()];
      if (!text_.empty()) text_ += ' ';
      text_ += spell ? spell(word) : std::to_string(word);
      ends_.push_back(text_.size());
    }
    return text_;
  }

 private:
  std::string text_;
  std::vector<size_t> ends_;  // of each word
};

}  // namespace cortado
}  // namespace kaldi
