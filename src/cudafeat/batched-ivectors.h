// The per-request half of i-vector extraction: statistics and their solution.

#pragma once

#include "cudafeat/batched-posteriors.h"

namespace kaldi {
inline namespace cortado {

class BatchedIvectors {
 public:
  // The first two must outlive this object. It works through `tile_pieces` at a
  // time.
  BatchedIvectors(const OnlineIvectorExtractionInfo &info, Blas *blas,
                  int32 tile_pieces);

  // Solves each request's equations exactly, where OnlineIvectorEstimator
  // approaches the same solution step by step. `requests` is on the host,
  // sorted by utterance and then frame; each gets a row of `ivectors`.
  void Compute(const FrameBatch &batch, const FramePosteriors &frames,
               Span<const IvectorRequest> requests,
               MatrixView<float> ivectors) const;

  // The next frames of a stream. `totals` has NumTotals() values in device
  // memory, and starts as zeros.
  struct Continuation {
    FrameRows rows;
    double *totals;
  };
  int32 NumTotals() const {
    return AlignedStride(linear_.NumCols()) + quadratic_.NumCols();
  }
  // Gives each stream a row of `ivectors`, for all its frames so far.
  void Continue(const FramePosteriors &frames, Span<const Continuation> streams,
                MatrixView<float> ivectors) const;

  // Frames that are summed together; for this class's kernels.
  struct Piece;

 private:
  void SolvePieces(const FramePosteriors &frames,
                   const std::vector<Piece> &pieces,
                   MatrixView<float> ivectors) const;
  const OnlineIvectorExtractionInfo &info_;
  Blas &blas_;
  const int32 tile_pieces_;
  // As in IvectorExtractor::Derived, except that a row of `quadratic_` is the
  // upper triangle, followed by a one that counts the data.
  DeviceMatrix linear_, quadratic_;
};

}  // namespace cortado
}  // namespace kaldi
