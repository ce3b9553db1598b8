// Made-up audio and models for tests of the front end.

#pragma once

#include <vector>

#include "base/random.h"
#include "ivector/online-feature-config.h"

namespace kaldi {
inline namespace cortado {

// Bursts of tones and noise with an offset, in whole 16-bit values.
std::vector<float> RandomAudio(int32 num_samples, Rng *rng);

// Values of mean `mean` and variance 1.
Matrix<float> RandomFrames(int32 rows, int32 cols, float mean, Rng *rng);

// An extractor for features like `sample`, whose Gaussians overlap.
OnlineIvectorExtractionInfo RandomIvectorInfo(const Matrix<float> &sample,
                                              int32 num_gauss,
                                              int32 ivector_dim, Rng *rng);

// Infinite if the sizes differ or a value is NaN.
float LargestGap(MatrixView<const float> a, MatrixView<const float> b);

}  // namespace cortado
}  // namespace kaldi
