#pragma once

#include <iosfwd>
#include <utility>
#include <vector>

#include "util/integer-lists.h"
#include "util/object-format.h"

namespace kaldi {
inline namespace cortado {

class TransitionModel;

// For each frame, (id, weight) pairs; ids are transition ids, pdfs or
// Gaussians.
using Posterior = std::vector<std::vector<std::pair<int32, float>>>;

KALDI_DECLARE_OBJECT_FORMAT(Posterior);

void ReadPosterior(std::istream &is, bool binary, Posterior *post);
void WritePosterior(std::ostream &os, bool binary, const Posterior &post);

// Sorts by id, sums the weights of equal ids and drops zeros.
void MergePosteriorEntries(std::vector<std::pair<int32, float>> *entries);

// Multiplies the weights of these phones' transition ids, and drops zeros. With
// `whole_frames`, a frame's weights all shrink alike, to the same total.
void WeightSilence(const TransitionModel &model, const IntegerSet &phones,
                   float scale, bool whole_frames, Posterior *post);

Posterior AlignmentToPosterior(const std::vector<int32> &alignment);
Posterior ConvertPosteriorToPdfs(const TransitionModel &model,
                                 const Posterior &post);

}  // namespace cortado
}  // namespace kaldi
