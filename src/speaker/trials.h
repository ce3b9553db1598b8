// Trials: pairs of an enrolled speaker and a test utterance, their scores, and
// how well those tell the pairs of one speaker from the rest.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "matrix/kaldi-vector.h"

namespace kaldi {
inline namespace cortado {

// Null for a key that is absent.
using VectorLookup = std::function<const Vector<double> *(const std::string &)>;

// For each line "first second", writes the line "first second dot-product".
// Warns of trials that lack a vector, and returns the number of the others.
int64 ScoreTrials(const std::string &trials_rxfilename,
                  const VectorLookup &first, const VectorLookup &second,
                  const std::string &scores_wxfilename);

struct EqualError {
  double rate;  // from 0 to 1
  float threshold;
};

// A threshold misses the targets below it, and accepts the nontargets from it
// on. This finds the lowest target score at which the share of those is no more
// than the share of misses, or else the highest. Neither list may be empty.
EqualError FindEqualError(std::vector<float> targets,
                          std::vector<float> nontargets);

}  // namespace cortado
}  // namespace kaldi
