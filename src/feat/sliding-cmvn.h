// Normalisation by a window of one utterance's own frames.

#pragma once

#include "matrix/kaldi-matrix.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct SlidingWindowCmnOptions {
  int32 cmn_window = 600;
  int32 min_window = 100;
  int32 max_warnings = 5;
  bool normalize_variance = false;
  bool center = false;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

Matrix<float> SlidingWindowCmn(const SlidingWindowCmnOptions &options,
                               MatrixView<const float> feats);

}  // namespace cortado
}  // namespace kaldi
