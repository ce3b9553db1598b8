#pragma once

#include "cudafeat/frame-batch.h"
#include "cudafeat/frame-ring.h"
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

  // The next frames of a stream. `in` also has the window before them. `sums`
  // has two values for each dimension, and starts as zeros.
  struct Continuation {
    FrameRing in, out;
    double *sums;
    int64 first_frame;
    int32 num_frames;
  };
  void Continue(Span<const Continuation> streams) const;

 private:
  const Stream &stream_;
  OnlineCmvnOptions options_;
  DeviceBuffer<double> global_moments_;  // the means, then the mean squares
  DeviceBuffer<uint8> skipped_;
};

}  // namespace cortado
}  // namespace kaldi
