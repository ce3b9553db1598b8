// Decoding and forced alignment with GMMs.

#pragma once

#include "decoder/forced-alignment.h"
#include "decoder/lattice-faster-decoder.h"
#include "gmmam/gmm-model.h"

namespace kaldi {
inline namespace cortado {

// Advances `decoder` through the frames, computing only the pdfs that it needs.
void SearchWithGmms(const GmmModel &model, MatrixView<const float> feats,
                    float acoustic_scale, LatticeFasterDecoder *decoder);

// Both must outlive the result.
FrameScores GmmScores(const GmmModel &model, MatrixView<const float> feats);

}  // namespace cortado
}  // namespace kaldi
