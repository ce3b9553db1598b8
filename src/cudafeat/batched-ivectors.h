// The per-request half of i-vector extraction: statistics and their solution.

#pragma once

#include "cudafeat/batched-posteriors.h"

namespace kaldi {
inline namespace cortado {

class BatchedIvectors {
 public:
  // Both arguments must outlive this object.
  BatchedIvectors(const OnlineIvectorExtractionInfo &info, Blas *blas);

  // Solves each request's equations exactly, where OnlineIvectorEstimator
  // approaches the same solution step by step. `requests` is on the host,
  // sorted by utterance and then frame; each gets a row of `ivectors`.
  void Compute(const FrameBatch &batch, const FramePosteriors &frames,
               Span<const IvectorRequest> requests,
               MatrixView<float> ivectors) const;

 private:
  const OnlineIvectorExtractionInfo &info_;
  Blas &blas_;
  // As in IvectorExtractor::Derived, except that a row of `quadratic_` is the
  // upper triangle, followed by a one that counts the data.
  DeviceMatrix linear_, quadratic_;
};

}  // namespace cortado
}  // namespace kaldi
