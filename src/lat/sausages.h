// Minimum Bayes risk decoding, with word times and confidences. The method is
// that of Xu, Povey, Mangu and Zhu, "Minimum Bayes Risk decoding and system
// combination based on a recursion for edit distance" (2011).

#pragma once

#include <utility>
#include <vector>

#include "lat/flat-lattice.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct MinimumBayesRiskOptions {
  bool decode_mbr = true;
  bool print_silence = false;

  void Register(OptionsItf *opts);
};

// The lattice must be scaled already, and word-aligned if times matter.
class MinimumBayesRisk {
 public:
  using Interval = std::pair<float, float>;  // begin and end, in frames

  // Starts from the best path.
  explicit MinimumBayesRisk(const FlatLattice &lattice,
                            const MinimumBayesRiskOptions &options = {});
  // Starts from `words`.
  MinimumBayesRisk(const FlatLattice &lattice, const std::vector<int32> &words,
                   const MinimumBayesRiskOptions &options = {});

  // These three have one entry for each word.
  const std::vector<int32> &GetOneBest() const { return words_; }
  const std::vector<Interval> &GetOneBestTimes() const { return times_; }
  const std::vector<float> &GetOneBestConfidences() const {
    return confidences_;
  }
  // The expected number of word errors.
  float GetBayesRisk() const { return risk_; }

 private:
  void Decode(const FlatLattice &sorted,
              const MinimumBayesRiskOptions &options);

  std::vector<int32> words_;
  std::vector<Interval> times_;
  std::vector<float> confidences_;
  float risk_ = 0.0f;
};

}  // namespace cortado
}  // namespace kaldi
