// From the phones of an utterance to the supervision of its chunks.

#pragma once

#include <optional>

#include "base/random.h"
#include "chain/chain-supervision.h"
#include "hmm/transition-model.h"
#include "lat/flat-lattice.h"
#include "tree/context-dep.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

struct SupervisionOptions {
  int32 left_tolerance = 5;  // in input frames
  int32 right_tolerance = 5;
  int32 frame_subsampling_factor = 1;
  float weight = 1;
  float lm_scale = 0;
  bool convert_to_pdfs = true;  // else the labels are transition ids

  void RegisterTolerances(OptionsItf *options);
  void Register(OptionsItf *options);
};

// `phones` has a phone as the word of each arc; only the lengths of its
// alignments matter. The result allows its phone sequences, with each phone
// only near where the lattice has it. Nothing if no path fits the frames.
std::optional<Supervision> MakeSupervision(const SupervisionOptions &options,
                                           const ContextDependency &tree,
                                           const TransitionModel &model,
                                           FlatLattice phones);

// For flat-start training: all the paths of a graph from compile-train-graphs,
// with no limit on their timing. Nothing if no path fits the frames.
std::optional<Supervision> MakeFlatStartSupervision(
    const TransitionModel &model, FlatFst graph, int32 num_frames);

class SupervisionSplitter {
 public:
  // `whole` must outlive this.
  explicit SupervisionSplitter(const Supervision &whole);

  // The paths' parts in these output frames.
  Supervision Chunk(int32 first_frame, int32 num_frames) const;

 private:
  const Supervision &whole_;
  std::vector<int32> first_states_;
};

// For a chunk labelled with transition ids: frees its phones from their times,
// and labels it with pdfs.
void MakeUnconstrained(const TransitionModel &model, Rng *rng,
                       Supervision *chunk);

// Sorted for Normalize(), and with its costs multiplied by `scale`.
FlatFst ReadNormalizationFst(const std::string &rxfilename, float scale);

// Gives each path the cost that the denominator graph would. False if none is
// left.
bool Normalize(const FlatFst &normalization, Supervision *supervision);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
