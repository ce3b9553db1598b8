// Gathers the chunks that any threads push into batches, and decodes those on
// threads of its own, one for each of the pipeline's lanes.

#pragma once

#include <memory>

#include "base/kaldi-types.h"
#include "matrix/kaldi-vector.h"

namespace kaldi {
inline namespace cortado {

class OnlinePipeline;

namespace cuda_decoder {

class BatchedThreadedNnet3CudaOnlinePipeline;

struct CudaOnlinePipelineDynamicBatcherConfig {
  // Seconds for which a chunk waits for others.
  double dynamic_batcher_timeout = 2e-3;
  // Samples that may be queued for open streams, and as many again for streams
  // that wait for a channel.
  int64 max_queued_samples = int64{1} << 25;
  // If false, a stream that finds no room is refused at its first chunk.
  bool waits_for_room = true;
};

class CudaOnlinePipelineDynamicBatcher {
 public:
  using CorrelationID = uint64;

  // `pipeline` must outlive this object.
  CudaOnlinePipelineDynamicBatcher(
      CudaOnlinePipelineDynamicBatcherConfig config,
      BatchedThreadedNnet3CudaOnlinePipeline &pipeline);
  CudaOnlinePipelineDynamicBatcher(
      CudaOnlinePipelineDynamicBatcherConfig config, OnlinePipeline &pipeline);
  // Drops the chunks that are still queued.
  virtual ~CudaOnlinePipelineDynamicBatcher();

  // Copies any number of samples. Outside a callback, it waits while the queue,
  // or this stream's share of it, is full. A stream waits in the queue for a
  // channel and its memory; it is refused if that queue is full too, and no
  // queued work could free a channel.
  void Push(CorrelationID corr_id, bool is_first_chunk, bool is_last_chunk,
            const SubVector<BaseFloat> &wave_samples);
  // Until all that can be decoded has been, and its results delivered.
  void WaitForCompletion();
  // Long chunks count as several.
  int GetNumPendingChunks(CorrelationID corr_id);
  // Drops the stream's chunks, and cancels it in the pipeline.
  void CancelStream(CorrelationID corr_id);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
