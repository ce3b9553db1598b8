// The search of a lookahead graph, which runs on CPU threads whatever device
// computes the scores.
//
// Composing a state costs far more than searching it, so segments share what
// has been composed. A LazyGraph serves one thread at a time, so there is one
// for each. One that has grown too large takes no new segments, and is freed
// when its last ends. None of this changes a result.

#pragma once

#include <mutex>

#include "cudapipeline/channel-search.h"
#include "cudapipeline/online-config.h"
#include "fstext/lookahead-fst.h"
#include "hmm/transition-model.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

// Any thread may call anything.
class LazyGraphPool {
 public:
  struct Entry;

  // `model` must outlive the entries. Throws if the graph does not fit it.
  LazyGraphPool(LookaheadFst fst, const TransitionModel &model, int32 size,
                size_t most_bytes_each);

  // The one with the fewest holders.
  std::shared_ptr<Entry> Take();

 private:
  const LookaheadFst fst_;
  const TransitionModel &model_;
  const size_t most_bytes_each_;
  std::mutex mutex_;
  // Null until they are needed.
  std::vector<std::shared_ptr<Entry>> entries_;
};

// What the decoders of one pipeline share.
struct LookaheadGraph {
  // `config` has been checked.
  LookaheadGraph(const LookaheadFst &fst, const TransitionModel &model,
                 const OnlinePipelineConfig &config);

  const std::shared_ptr<LazyGraphPool> pool;
  ThreadPool threads;
};

// `stream` and `graph` must outlive the result. `is_silence` is by transition
// id, and may be empty.
std::unique_ptr<ChannelSearch> NewLookaheadSearch(
    const Stream &stream, LookaheadGraph *graph,
    const OnlinePipelineConfig &config, std::vector<bool> is_silence);

}  // namespace cortado
}  // namespace kaldi
