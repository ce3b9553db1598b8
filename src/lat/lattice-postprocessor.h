// What turns a decoder's lattice into one for scoring, or into timed words.

#pragma once

#include <optional>
#include <string>

#include "lat/lattice-functions.h"
#include "lat/sausages.h"
#include "lat/word-align-lattice.h"

namespace kaldi {
inline namespace cortado {

struct LatticePostprocessorConfig {
  LatticeScales scales;
  float word_insertion_penalty = 0.0f;
  float max_expand = 0.0f;
  std::string word_boundary_rxfilename;
  WordBoundaryInfoNewOpts word_options;
  MinimumBayesRiskOptions mbr_options;

  void Register(OptionsItf *opts);
};

// Any number of threads may share one.
class LatticePostprocessor {
 public:
  // `model` must outlive this object.
  LatticePostprocessor(const LatticePostprocessorConfig &config,
                       const TransitionModel &model);

  // Scales, adds the penalty and, given word boundaries, aligns the words.
  // Warns, naming `key`, if they do not align.
  void Apply(const std::string &key, FlatLattice *lattice) const;
  MinimumBayesRisk BestWords(const FlatLattice &processed) const {
    return MinimumBayesRisk(processed, config_.mbr_options);
  }

 private:
  const LatticePostprocessorConfig config_;
  const TransitionModel &model_;
  std::optional<WordBoundaryInfo> word_boundaries_;
};

}  // namespace cortado
}  // namespace kaldi
