// Gathers the chunks that any threads push into batches, and decodes those on
// threads of its own, one for each of the pipeline's decoders.

#pragma once

#include <memory>

#include "cudapipeline/online-pipeline.h"

namespace kaldi {
inline namespace cortado {

struct DynamicBatcherConfig {
  // Seconds for which a chunk waits for others.
  double dynamic_batcher_timeout = 2e-3;
  // Samples that may be queued for open streams, and as many again for streams
  // that wait for a channel.
  int64 max_queued_samples = int64{1} << 25;
  // If false, a stream that finds no room is refused at its first chunk.
  bool waits_for_room = true;
};

class DynamicBatcher {
 public:
  // `pipeline` must outlive this object.
  DynamicBatcher(const DynamicBatcherConfig &config, OnlinePipeline *pipeline);
  // Drops the chunks that are still queued.
  ~DynamicBatcher();

  // Copies any number of samples. Outside a callback, it waits while the queue,
  // or this stream's share of it, is full. A stream waits in the queue for a
  // channel and its memory; it is refused if that queue is full too, and no
  // queued work could free a channel.
  void Push(StreamId id, bool is_first, bool is_last,
            Span<const float> samples);
  // One chunk of a stream that is open, without copying or waiting. Its memory
  // must last until `on_decoded`, which one of this object's threads calls, and
  // which must be quick. A fault of the whole batch fails the stream first.
  void Queue(StreamId id, bool is_first, const StreamInput &input,
             std::function<void()> on_decoded);
  // Until all that can be decoded has been, and its results delivered.
  void WaitForCompletion();
  // Long chunks count as several.
  int NumPending(StreamId id);
  // Drops the stream's chunks, and cancels it in the pipeline.
  void Cancel(StreamId id);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
