// Streaming decoding for a server: streams by id, their results, and the
// threads that deliver those. It runs on the GPU or the CPU.
//
// A stream gets all the device memory that it will ever need when it is opened,
// so none can fail for what others do.

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cudadecoder/running-text.h"
#include "cudamatrix/gpu-startup.h"
#include "cudapipeline/online-config.h"
#include "cudapipeline/stream-input.h"
#include "fstext/lookahead-fst.h"
#include "online2/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

using StreamId = uint64;

// As messages name it: "corr_id #7".
std::string StreamName(StreamId id);

struct Hypothesis {
  // Of the current segment.
  std::string text;
  // False once the segment has ended.
  bool is_partial = true;
  bool at_endpoint = false;
  // The stream's last, and whether that is because of an error.
  bool is_last = false, has_failed = false;
  // Of a partial one, if its listeners want it: its path, with no costs, which
  // begins so long after the stream does.
  RawLattice path = {};
  double start_seconds = 0;
};

// A stream is one segment, unless endpoints or its budget end some sooner.
struct SegmentResult {
  int64 index = 0;
  bool is_last = false;
  // From the stream's start.
  double start_seconds = 0, end_seconds = 0;
  // If not empty, the stream has ended without the rest.
  std::string error;
  // Of the best path.
  std::vector<int32> words;
  std::string text;
  // Acoustic costs keep their scale.
  RawLattice lattice;
  bool reached_final = false;
  // What --max-channel-mem cost: how often the lattice beam narrowed, and
  // whether the segment ended only for lack of room.
  int32 num_narrowings = 0;
  bool was_cut = false;
  // Those that it began with; null if it has an error.
  std::shared_ptr<const StreamSettings> settings;
};

// Any may be empty. They may call anything but Decode() and WaitForResults().
// What they throw becomes a warning. Those that Decode() calls run one at a
// time, even if several threads decode.
struct StreamListeners {
  // In Decode(), for each chunk and each ended segment.
  std::function<void(const Hypothesis &)> on_hypothesis;
  // If false, only for ended segments, which is less work.
  bool wants_partial_hypotheses = true;
  bool wants_partial_paths = false;
  // On a worker thread, in a stream's order.
  std::function<void(SegmentResult &)> on_segment;
  // Before the other two hear of the error. Without it, the error is a warning.
  std::function<void(const std::string &)> on_error;
};

struct OnlinePipelineStats {
  int64 open_streams = 0;
  // Since the pipeline was made.
  int64 failed_streams = 0, narrowings = 0, cut_segments = 0;
  // Those of the failed that were refused, or ended, for lack of memory.
  int64 lost_to_memory = 0;
};

// Any thread may call anything.
class OnlinePipeline {
 public:
  struct Chunk {
    StreamId id;
    bool is_first;
    StreamInput input;
    // Another thread may set it before it cancels the stream. The chunk is then
    // skipped, rather than taken for a stray one or for a new start.
    const std::atomic<bool> *withdrawn = nullptr;
  };

  // `models` must outlive this object; the config's feature options are not
  // read. Throws if the graph does not fit the models.
  OnlinePipeline(const ComputeDevice &device, const RecognizerModels &models,
                 const FlatFst &graph, OnlinePipelineConfig config);
  // This graph is searched on CPU threads.
  OnlinePipeline(const ComputeDevice &device, const RecognizerModels &models,
                 const LookaheadFst &graph, OnlinePipelineConfig config);
  // Delivers the segments that have ended, and drops the open streams.
  ~OnlinePipeline();

  const OnlinePipelineConfig &Config() const;
  const RecognizerModels &Models() const;
  // The chunks that need the least waiting have this size.
  int32 SamplesPerChunk() const;
  int32 FramesPerChunk() const;
  int32 RightContext() const;
  // Of the lattices' frames.
  double FrameSeconds() const;
  // So many calls of Decode() run side by side, and it does a batch of up to so
  // many chunks in one step.
  int32 NumDecoders() const;
  int32 ChunksInAStep() const;
  // An earlier name.
  int32 NumLanes() const { return NumDecoders(); }
  OnlinePipelineStats Stats() const;
  // Call it before the first chunk.
  void SetSpeller(WordSpeller spell);

  // False if there is no free channel, or no memory, for that long. True for an
  // open stream.
  bool Open(StreamId id, double wait_seconds = 0);
  // At any time before the stream's last chunk, even before it is open. They
  // are forgotten when it ends.
  void Listen(StreamId id, const std::function<void(StreamListeners *)> &edit);
  // Releases all that the stream holds. Its listeners hear nothing more, but
  // for segments that have already ended.
  void Cancel(StreamId id);
  // The same, but they then hear of the error, in a last segment that starts
  // where the one before ended.
  void Fail(StreamId id, const std::string &error);
  // Fails a stream that Open() had no room for, with the reason.
  void Refuse(StreamId id);

  // Takes at most one chunk of each stream, and returns when it has decoded all
  // that it can; it waits if the workers are far behind. A first chunk opens
  // its stream if need be, or is refused, and a last one closes it. A stream
  // that has failed skips its chunks up to the last. If not null, `hypotheses`
  // gets one for each chunk: that of the segments which ended in it, or else
  // the partial one.
  void Decode(Span<const Chunk> chunks,
              std::vector<Hypothesis> *hypotheses = nullptr);
  // Later chunks may have scores that work now queued on `stream` writes.
  void RunAfter(const Stream &stream);
  void RunAfter(const Event &event);
  // Until every ended segment has been delivered.
  void WaitForResults();

  // Whether this thread is inside a listener of any pipeline.
  static bool InListener();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
