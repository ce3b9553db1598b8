#pragma once

#include <string>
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

}  // namespace cortado
}  // namespace kaldi
