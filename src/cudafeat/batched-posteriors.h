// The per-frame half of i-vector extraction: normalisation, splicing, the LDA
// transform and the choice of Gaussians.

#pragma once

#include "cudafeat/batched-cmvn.h"
#include "cudamatrix/blas.h"
#include "cudamatrix/device-matrix.h"
#include "gmm/gaussian-selection.h"
#include "ivector/online-ivector-config.h"

namespace kaldi {
inline namespace cortado {

// Both have a row for each frame of a batch.
struct FramePosteriors {
  DeviceMatrix frames;  // what the statistics sum
  // num_gselect entries a row, summing to one. Unused ones come last, and are
  // zero.
  DeviceBuffer<GaussianPosterior> posteriors;
  int32 num_gselect = 0;
};

class BatchedPosteriors {
 public:
  // The first two must outlive this object. It works through `tile_frames` at a
  // time.
  BatchedPosteriors(const OnlineIvectorExtractionInfo &info, Blas *blas,
                    int32 tile_frames);

  // Takes features before normalisation.
  FramePosteriors Compute(const FrameBatch &batch,
                          MatrixView<const float> features) const;
  // The same, given also the features after Cmvn().
  FramePosteriors Compute(const FrameBatch &batch,
                          MatrixView<const float> features,
                          MatrixView<const float> normalized) const;
  const BatchedCmvn &Cmvn() const { return cmvn_; }

 private:
  const OnlineIvectorExtractionInfo &info_;
  Blas &blas_;
  const int32 tile_frames_;
  BatchedCmvn cmvn_;
  DeviceMatrix transform_;  // of the spliced frames followed by a one
  DeviceMatrix gaussians_;  // of a frame followed by its squares
  DeviceBuffer<float> gconsts_;
};

}  // namespace cortado
}  // namespace kaldi
