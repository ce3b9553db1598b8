#include "nnet3train/minibatch-rule.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/kaldi-error.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

bool MinibatchRule::ParseClause(const std::string &text, bool alone,
                                Clause *clause) {
  const std::vector<std::string> sides = Split(text, "=", false);
  if (sides.size() == 2) {
    if (!ParseNumber(sides[0], &clause->example_size) ||
        clause->example_size < 1)
      return false;
  } else if (sides.size() != 1 || !alone) {
    return false;
  }
  for (const std::string &range : Split(sides.back(), ",", false)) {
    const std::vector<std::string> ends = Split(range, ":", false);
    int32 low = 0, high = 0;
    if (ends.empty() || ends.size() > 2 || !ParseNumber(ends.front(), &low) ||
        !ParseNumber(ends.back(), &high) || low < 1 || high < low)
      return false;
    clause->ranges.emplace_back(low, high);
  }
  return !clause->ranges.empty();
}

MinibatchRule::MinibatchRule(const std::string &text) {
  const std::vector<std::string> parts = Split(text, "/", false);
  bool valid = !parts.empty();
  for (const std::string &part : parts) {
    Clause clause;
    valid &= ParseClause(part, parts.size() == 1, &clause);
    for (const Clause &earlier : clauses_)
      valid &= earlier.example_size != clause.example_size;
    clauses_.push_back(std::move(clause));
  }
  if (!valid)
    KALDI_ERR << "Invalid --minibatch-size=" << text
              << "; write a size (64), sizes and ranges (1:16,32,64), or these "
                 "for distinct lengths of example (100=64,128/200=32,64)";
}

int32 MinibatchRule::FullSize(int32 example_size) const {
  return SizeUpTo(example_size, std::numeric_limits<int32>::max());
}

int32 MinibatchRule::SizeUpTo(int32 example_size, int32 available) const {
  const Clause &nearest = *std::min_element(
      clauses_.begin(), clauses_.end(), [&](const Clause &a, const Clause &b) {
        return std::abs(a.example_size - example_size) <
               std::abs(b.example_size - example_size);
      });
  int32 size = 0;
  for (const auto &[low, high] : nearest.ranges)
    if (low <= available) size = std::max(size, std::min(high, available));
  return size;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
