// What turns a decoder's lattice into one for scoring, or into timed words.

#pragma once

#include <optional>
#include <string>

#include "lat/lattice-algorithms.h"
#include "lat/timed-words.h"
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

// Where the flags go that are not those of word alignment or of MBR.
struct PostprocessorFlags {
  OptionsItf::Target word_boundaries, max_expand, acoustic_scale, graph_scale,
      acoustic_to_graph, graph_to_acoustic, word_penalty;
};
void RegisterPostprocessorFlags(OptionsItf *opts,
                                const PostprocessorFlags &targets);

// Any number of threads may share one.
class FlatLatticePostprocessor {
 public:
  // `model` must outlive this object.
  FlatLatticePostprocessor(const LatticePostprocessorConfig &config,
                           const TransitionModel &model);

  // Scales, adds the penalty and, given word boundaries, aligns the words.
  // Warns, naming `key`, if they do not align; the second says if they did.
  void Apply(const std::string &key, FlatLattice *lattice) const;
  bool ApplyInSilence(FlatLattice *lattice) const;
  MinimumBayesRisk BestWords(const FlatLattice &processed) const {
    return MinimumBayesRisk(processed, config_.mbr_options);
  }

  // The same, in memory that does not grow with the square of its length.
  std::vector<SpokenWord> TimedWords(FlatLattice processed) const {
    return SpokenWords(std::move(processed), config_.mbr_options);
  }

 private:
  const LatticePostprocessorConfig config_;
  const TransitionModel &model_;
  std::optional<WordBoundaryInfo> word_boundaries_;
};

}  // namespace cortado
}  // namespace kaldi
