// The inside of a RecognizerModel, for its recognisers.

#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <unordered_map>

#include "cudapipeline/dynamic-batcher.h"
#include "recognizer/segment-finisher.h"

namespace kaldi {
inline namespace cortado {

struct RecognizerModel::State {
  // Reads the files.
  State(const std::string &path, const ModelFlags &flags);
  ~State() { WaitUntilIdle(); }
  // Then call this, once.
  void Start(const ComputeDevice &device);

  // Counts the recognisers that have something to answer.
  void CountBusy(int change);
  void WaitUntilIdle();

  ModelFolder folder;
  const std::unordered_map<std::string, int32> word_ids;
  SegmentFinisher finisher;
  // The first only until the device has it.
  FlatFst static_graph;
  std::optional<LookaheadFst> lookahead_graph;
  bool on_gpu = false;
  std::atomic<StreamId> last_id{0};

  std::mutex mutex;
  std::condition_variable fell_idle;
  int64 num_busy = 0;

  // Last, so that their threads end first.
  std::optional<OnlinePipeline> pipeline;
  std::optional<DynamicBatcher> batcher;
};

}  // namespace cortado
}  // namespace kaldi
