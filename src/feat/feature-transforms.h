// Deltas, splicing and linear transforms. Frames beyond either end of an
// utterance repeat its first or last.

#pragma once

#include "matrix/kaldi-matrix.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct DeltaFeaturesOptions {
  int32 order = 2;
  int32 window = 2;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

// The features, followed by each order of their derivative over time.
Matrix<float> ComputeDeltas(const DeltaFeaturesOptions &options,
                            MatrixView<const float> feats);

struct SpliceOptions {
  int32 left_context = 4;
  int32 right_context = 4;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
  int32 NumFrames() const { return left_context + 1 + right_context; }
};

// Rows `first` to `first + count - 1`, each between its neighbours.
Matrix<float> SpliceFrames(const SpliceOptions &options,
                           MatrixView<const float> feats, int32 first,
                           int32 count);

// Whether `transform` is linear, or affine with the offset as its last column,
// for features of dimension `dim`.
inline bool TransformAccepts(MatrixView<const float> transform, int32 dim) {
  return transform.cols == dim || transform.cols == dim + 1;
}
// Multiplies each frame by a transform that accepts it.
Matrix<float> TransformFrames(MatrixView<const float> transform,
                              MatrixView<const float> feats);

}  // namespace cortado
}  // namespace kaldi
