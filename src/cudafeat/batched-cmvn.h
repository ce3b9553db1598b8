#pragma once

#include "cudafeat/frame-batch.h"
#include "feat/online-cmvn.h"

namespace kaldi {
inline namespace cortado {

// OnlineCmvn for a batch of utterances, each its speaker's first.
class BatchedCmvn {
 public:
  BatchedCmvn(const Stream &stream, const OnlineCmvnOptions &options,
              const Matrix<double> &global_stats);

  // The matrices must not overlap.
  void Normalize(const FrameBatch &batch, MatrixView<const float> in,
                 MatrixView<float> out) const;

 private:
  const Stream &stream_;
  OnlineCmvnOptions options_;
  DeviceBuffer<double> global_moments_;  // the means, then the mean squares
  DeviceBuffer<uint8> skipped_;
};

}  // namespace cortado
}  // namespace kaldi
