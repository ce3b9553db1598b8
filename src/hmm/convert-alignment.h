// Carrying alignments over to another tree, topology or frame rate.

#pragma once

#include <optional>

#include "base/random.h"
#include "hmm/phone-segments.h"

namespace kaldi {
inline namespace cortado {

struct AlignmentConverter {
  const TransitionModel &old_model;
  const TransitionModel &new_model;
  const ContextDependency &new_tree;
  int32 subsampling = 1;
  // Keeps the length, by interleaving the subsampled alignments of each shift.
  bool repeat_frames = false;
  bool reorder = true;
  PhoneMap phone_map = PhoneMap();

  // A phone whose HMM or length changes takes a random path through its new
  // HMM. Nothing if the phones are incomplete or do not fit in the frames.
  std::optional<std::vector<int32>> Convert(const std::vector<int32> &alignment,
                                            Rng *rng) const;
};

}  // namespace cortado
}  // namespace kaldi
