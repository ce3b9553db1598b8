// DynamicBatcher with the names and types of Kaldi's. dynamic-batcher.h has the
// contracts.

#pragma once

#include "cudapipeline/dynamic-batcher.h"
#include "kaldicompat/cuda-online-pipeline.h"
#include "matrix/kaldi-vector.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

using CudaOnlinePipelineDynamicBatcherConfig = DynamicBatcherConfig;

class CudaOnlinePipelineDynamicBatcher {
 public:
  using CorrelationID = uint64;

  CudaOnlinePipelineDynamicBatcher(
      DynamicBatcherConfig config,
      BatchedThreadedNnet3CudaOnlinePipeline &pipeline)
      : core_(config, &pipeline.Core()) {}
  CudaOnlinePipelineDynamicBatcher(DynamicBatcherConfig config,
                                   OnlinePipeline &pipeline)
      : core_(config, &pipeline) {}
  virtual ~CudaOnlinePipelineDynamicBatcher() = default;

  void Push(CorrelationID corr_id, bool is_first_chunk, bool is_last_chunk,
            const SubVector<BaseFloat> &wave_samples) {
    core_.Push(corr_id, is_first_chunk, is_last_chunk, wave_samples.View());
  }
  void WaitForCompletion() { core_.WaitForCompletion(); }
  int GetNumPendingChunks(CorrelationID corr_id) {
    return core_.NumPending(corr_id);
  }
  void CancelStream(CorrelationID corr_id) { core_.Cancel(corr_id); }

 private:
  DynamicBatcher core_;
};

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
