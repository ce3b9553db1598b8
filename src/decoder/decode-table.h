// The loop of the *-latgen-* programs.

#pragma once

#include <functional>
#include <string>

#include "decoder/decode-writer.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// Turns an utterance's matrix into log-likelihoods, in place. It warns and
// returns false to skip the utterance.
using ScoreFunction =
    std::function<bool(const std::string &key, Matrix<float> *matrix)>;

// `graphs` names one FST for all utterances, or a table with one for each.
void DecodeTable(const TransitionModel &model, const std::string &graphs,
                 const std::string &matrix_rspecifier,
                 const LatticeFasterDecoderConfig &config,
                 const ScoreFunction &score, DecodeWriter *writer);

}  // namespace cortado
}  // namespace kaldi
