#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// What --minibatch-size says: sizes and ranges such as "16:32,64", or one such
// list for each length of example, as in "100=64,128/200=32:64".
class MinibatchRule {
 public:
  // Throws if `text` is malformed.
  explicit MinibatchRule(const std::string &text);

  // The largest size allowed for examples of this many input frames.
  int32 FullSize(int32 example_size) const;
  // The largest that is at most `available`; 0 if there is none.
  int32 SizeUpTo(int32 example_size, int32 available) const;

 private:
  struct Clause {
    int32 example_size = 0;
    std::vector<std::pair<int32, int32>> ranges;
  };
  static bool ParseClause(const std::string &text, bool alone, Clause *clause);

  std::vector<Clause> clauses_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
